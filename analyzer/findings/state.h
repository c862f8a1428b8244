// What the steps of one analysis share. Rules see it only through rule.h.
#pragma once

#include "analyzer/findings/rule.h"
#include "analyzer/model/ranges.h"
#include "analyzer/model/replay.h"

// Whom a piece of time is accounted to. A rule is OWNER_RULES plus its place in RULES.
enum { OWNER_NONE, OWNER_START_UP, OWNER_OUTSIDE, OWNER_TRACING, OWNER_RULES, MAX_OWNERS = 64 };

struct Analysis {
  const Model *model;
  Replay *replay;
  Lengths recorded, untraced, fixed;  // replayed; the last with the edits of all findings so far
  // What savings are weighed against: each loop's untraced time, and at index 0 the time outside the loops.
  // Neither includes waits for outside input.
  Lengths working;
  Lengths recoverable;  // by the fixes that can be made

  ARRAY(Edits) fixes;
  uint8_t *call_owners, *gap_owners;
  size_t rule;  // the place of the one that is running
  const char *rule_name;
  NvtxRanges ranges;
  ARRAY(struct FormerName) former_names;
  json_t *findings, *opportunities, *notes, *not_checked;
};

// So short a loop is too little to judge by itself.
static inline bool loop_is_brief(const Model *model, uint32_t loop) {
  return !loop || model->loops.items[loop].time < 20 * MILLISECOND;
}

// The time that the loop, or with 0 the whole scope, would take untraced.
static inline int64_t untraced_time(const Analysis *analysis, uint32_t loop) {
  int64_t recorded =
      loop ? analysis->model->loops.items[loop].time : intervals_length(&analysis->model->scope);
  return later(recorded / 10, recorded - later(0, analysis->recorded.of[loop] - analysis->untraced.of[loop]));
}

// A moment as the report gives it.
static inline json_t *moment_json(const Model *model, int64_t time) {
  return json_real(to_seconds(time - model->origin));
}
static inline json_t *seconds_json(int64_t ns) { return json_real(to_seconds(ns)); }
