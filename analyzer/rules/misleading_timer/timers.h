// Pairs clock reads into timers. The trace does not say which two the program subtracts, so this follows
// how timers are written: a start and its stop are read equally often, start first, and timers nest.
#pragma once

#include "analyzer/rules/misleading_timer/reads.h"

// What a thread asked of the GPU between two moments.
typedef struct {
  size_t work, kernels;  // kernels and graphs
  bool syncs, fetches;   // waited explicitly, or in a call that does something else
  bool queue_was_full;
  bool waits_first;  // before any kernel
  Interval gpu;      // from the work's first start to its last end
  int64_t busy_ns;   // the sum of its durations
} Activity;

typedef struct {
  uint32_t start, stop;  // places
} Timer;

typedef struct {
  const Model *model;
  Reads reads;
  Indexes delegated;  // calls that one thread made for another, as in a backward pass
  ARRAY(Timer) timers;
} Timers;

Timers timers_find(const Model *model);
void timers_free(Timers *timers);
Activity timers_activity(const Timers *timers, uint32_t thread, Interval when);
