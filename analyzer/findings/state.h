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
  int64_t threshold;
  int64_t untraced_length, fixed_length;  // replayed without edits, and with those of all findings so far
  ARRAY(Edits) fixes;
  uint8_t *call_owners, *gap_owners;
  size_t rule;  // the place of the one that is running
  const char *rule_name;
  NvtxRanges ranges;
  json_t *findings, *notes, *not_checked;
};

// A moment as the report gives it.
static inline json_t *moment_json(const Model *model, int64_t time) {
  return json_real(to_seconds(time - model->origin));
}
static inline json_t *seconds_json(int64_t ns) { return json_real(to_seconds(ns)); }
