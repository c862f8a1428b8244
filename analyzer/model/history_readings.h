// The rows of the table `history`, while they are made into slices.
#pragma once

#include "analyzer/model/history.h"

typedef struct {
  int64_t time;  // of its latest beat, or its own where that is no new one
  int64_t beats, window_ns, paused_ns;
  uint64_t beat;  // 0 for none
  Totals totals;
  // The rest is about the time since the reading before.
  uint32_t loop;    // that a slice has it for; 0 for none
  unsigned rivals;  // as bits: the loops in whose steps its beats would have been seen, and were not
  bool is_filled;   // a slice has it by its launches
} Reading;

typedef ARRAY(Reading) Readings;

// It takes some steps to choose a beat, and a rare beat may be in no step that was seen. This adds slices for
// such times, by their launches.
void history_fill_gaps(Model *model, Readings *readings);
