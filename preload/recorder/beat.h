// Chooses the beat: a kernel or call that comes the same number of times in each step, and as seldom as any.
// It needs no stacks, only how often each slot of the pulse was counted.
#pragma once

#include "preload/recorder/pulse.h"

typedef enum {
  BEAT_SAME,
  BEAT_RARER,    // of the same loop, or of one around it
  BEAT_NEW_LOOP  // the first, or the last has stopped
} BeatChange;

// Called many times a second, by one thread.
BeatChange beat_choose(int64_t time_ns, const uint32_t counts[PULSE_SLOTS]);
int beat_slot(void);  // NO_SLOT until the program has looped
