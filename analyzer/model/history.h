// The whole run in coarse slices, where watch mode or --keep has left only a part of its calls. The recorder
// counted beats; the steps that are seen in detail say how many beats make a step.
#pragma once

#include "analyzer/model/model.h"

typedef struct {
  double launches, wait_ns, allocations, allocation_ns, compiles, compile_ns;
} Totals;

typedef struct {
  Interval when;
  uint64_t beat;  // 0 where its steps are told by its launches
  int64_t beats;
  double steps;
  double steps_before;  // of its loop
  uint32_t loop;
  bool shows_pace;  // its steps were counted by their beats, and no window slowed them
  Totals totals;
} Slice;

typedef struct History {
  ARRAY(Slice) slices;  // of the time in which a main loop ran, in order
  Totals totals;
  // Of the loops whose beat is not in or between the judged steps. Launches count from the first of those.
  double other_launches;
  int64_t other_ns;
  int64_t end, window_ns, paused_ns;
} History;

void totals_add(Totals *sum, const Totals *part, double factor);

// How many steps the loop had made by then.
double history_steps_until(const Model *model, uint32_t loop, int64_t time);

// Whether recording was off at times, so that even allocations and frees went unseen.
static inline bool model_misses_memory_calls(const Model *model) {
  return model->history ? model->history->paused_ns > 0 : model->has_pauses;
}
