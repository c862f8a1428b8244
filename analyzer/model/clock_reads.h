// The program's own reads of the clock, around its CUDA calls. They are read when asked for.
#pragma once

#include "analyzer/model/model.h"

typedef struct {
  int64_t time;
  uint32_t thread;
  uint32_t stack;    // 0 for the last of many between two calls
  bool after_skips;  // reads before it were not kept, as in a loop that polls
} ClockRead;

typedef ARRAY(ClockRead) ClockReads;

ClockReads clock_reads_load(const Model *model);
