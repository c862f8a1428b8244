// Writes the table `history`, and says from it how fast the program steps. One thread at a time.
#pragma once

#include "preload/recorder/beat.h"

typedef struct {
  BeatChange change;
  bool has_worked;         // since the last tick
  int64_t pace_ns;         // the time for a beat in the slowest of the latest rows; 0 until there are enough
  bool has_slowed;         // said once for each slowdown
  const uint32_t *counts;  // of the pulse's slots
} Pace;

Pace history_tick(Ring *ring, int64_t time_ns);
void history_note_tracing(int64_t duration_ns);  // which slows the steps as a window does
void history_end(Ring *ring);
