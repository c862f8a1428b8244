// Clocks and sleeps that go past cuwhy's own hooks.
#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#include "time_units.h"

// The C library's own, or those of a later preload. They work before any constructor has run.
extern int (*next_clock_gettime)(clockid_t clock, struct timespec *time);
extern int (*next_gettimeofday)(struct timeval *time, void *zone);

static inline int64_t nanoseconds(const struct timespec *time) {
  return time->tv_sec * NS_PER_S + time->tv_nsec;
}

int64_t now_ns(void);              // CLOCK_MONOTONIC
int64_t realtime_offset_ns(void);  // CLOCK_REALTIME less CLOCK_MONOTONIC
void sleep_ns(int64_t duration_ns);
