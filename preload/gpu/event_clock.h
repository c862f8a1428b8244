// Turns the time of a CUDA event into host time. Events only tell how far apart they are, so each is
// measured from an anchor: an event on an otherwise idle stream, whose host time is known closely.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "preload/base/cuda_api.h"

// All zeroes is a new one. It serves one context, which must be current, and one thread at a time.
typedef struct {
  CUstream stream;
  CUevent anchor;
  CUevent candidate;
  int64_t anchor_ns;    // 0 until there is an anchor
  int64_t recorded_ns;  // when the candidate was recorded; 0 while it is not under way
  int64_t renew_at_ns;
} EventClock;

// Renews the anchor when it is due: a float of milliseconds loses precision, and the clocks drift.
// CUDA_ERROR_NOT_READY while there is no anchor yet.
CUresult event_clock_update(EventClock *clock);

bool event_clock_time(const EventClock *clock, CUevent event, int64_t *time_ns);
void event_clock_destroy(EventClock *clock);

bool events_apart(CUevent first, CUevent second, int64_t *duration_ns);
