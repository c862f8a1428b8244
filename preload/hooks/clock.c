// Hooks on the clocks.
#include "preload/base/next.h"
#include "preload/base/time.h"
#include "preload/recorder/clock_reads.h"

static inline void note_read(const void *caller, const struct timespec *monotonic) {
  const Thread *thread = host_recorded_thread();
  if (thread) clock_note_read(thread, caller, monotonic);
}

static bool is_wall_clock(clockid_t clock) {
  return clock >= 0 && clock != CLOCK_PROCESS_CPUTIME_ID && clock != CLOCK_THREAD_CPUTIME_ID;
}

HOOK_EXPORT int clock_gettime(clockid_t clock, struct timespec *time) {
  int result = next_clock_gettime(clock, time);
  if (result == 0 && is_wall_clock(clock)) {
    note_read(__builtin_return_address(0), clock == CLOCK_MONOTONIC ? time : NULL);
  }
  return result;
}

// The type of `zone` differs between versions of the C library's header.
HOOK_EXPORT int hook_gettimeofday(struct timeval *time, void *zone) __asm__("gettimeofday");
int hook_gettimeofday(struct timeval *time, void *zone) {
  int result = next_gettimeofday(time, zone);
  if (result == 0) note_read(__builtin_return_address(0), NULL);
  return result;
}
