// Tells a loop over separate items from one whose turns build on each other, as layers and iterations do.
#pragma once

#include "analyzer/model/model.h"

// Whether the inner loop's turns do the same to different memory, and use none of each other's results,
// unless to add to them at their end. It samples a few turns, and says no where the trace has no kernel
// arguments.
bool turns_are_separate(const Model *model, const Loop *loop);

// Whether the call is the work of the thread that made `first`: its own, or a library thread's for it.
static inline bool call_serves(const Model *model, uint32_t call, uint32_t first) {
  return model->calls.items[call].thread == model->calls.items[first].thread ||
         call_is_delegated(model, call);
}
