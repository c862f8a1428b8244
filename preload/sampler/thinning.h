// A thread that stays busy without CUDA calls repeats its sample for ever longer, so that it gets fewer rows.
// Only readings age a gap, so the work that follows a long sleep is seen in full.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// It starts zeroed.
typedef struct {
  uint64_t call_id;  // that the gap follows
  int64_t readings;  // in the gap
  int64_t due_ns;
  bool has_repeated;  // at the latest reading
} Thinning;

// Whether a new sample is due. Call it at each visit, so that the moments do not depend on what the thread
// does.
bool thinning_is_due(Thinning *thinning, uint64_t call_id, int64_t time_ns);
void thinning_note_reading(Thinning *thinning, bool repeats);
