// One thread's rows of host_samples. The latest few are held back, so that equal samples can share a row, and
// so that a wait for a core, which is known only once it is over, can still take their place.
#pragma once

#include "store/store.h"

typedef enum { STATE_IN_CALL, STATE_RUNNING, STATE_WAITING, STATE_RUNNABLE } SampleState;
typedef enum { ACTIVITY_NONE, ACTIVITY_GC, ACTIVITY_GIL } Activity;

typedef struct {
  SampleState state;
  Activity activity;
  uint32_t stack_id;
  uint32_t holder_stack_id;
} Sample;

typedef struct {
  int64_t start_ns;
  int64_t end_ns;
  Sample sample;
} Stretch;

enum { HELD_STRETCHES = 4 };

// Starts zeroed, except for the first three members.
typedef struct {
  Ring *ring;
  uint32_t thread_id;
  int64_t settled_ns;  // nothing before this changes any more
  Stretch held[HELD_STRETCHES];
  int count;
} Timeline;

// Adds the part that lies after all earlier stretches. Time in a call gets no row.
void timeline_add(Timeline *timeline, int64_t start_ns, int64_t end_ns, Sample sample);

// Takes back what comes after this time, except runnable time and what is written. Returns how far back it
// got.
int64_t timeline_reopen(Timeline *timeline, int64_t time_ns);

void timeline_write_before(Timeline *timeline, int64_t time_ns);

// How long before this time the oldest held stretch began; 0 where none is held.
int64_t timeline_backlog_ns(const Timeline *timeline, int64_t time_ns);
