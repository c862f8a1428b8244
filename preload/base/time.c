#include "preload/base/time.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

static int kernel_clock_gettime(clockid_t clock, struct timespec *time) {
  return (int)syscall(SYS_clock_gettime, clock, time);
}

static int kernel_gettimeofday(struct timeval *time, void *zone) {
  return (int)syscall(SYS_gettimeofday, time, zone);
}

// An allocator may read the clock while it starts, when dlsym is not safe to call.
int (*next_clock_gettime)(clockid_t, struct timespec *) = kernel_clock_gettime;
int (*next_gettimeofday)(struct timeval *, void *) = kernel_gettimeofday;

__attribute__((constructor(101))) static void find_clocks(void) {
  next_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
  next_gettimeofday = dlsym(RTLD_NEXT, "gettimeofday");
}

int64_t now_ns(void) {
  struct timespec time;
  next_clock_gettime(CLOCK_MONOTONIC, &time);
  return nanoseconds(&time);
}

int64_t realtime_offset_ns(void) {
  int64_t narrowest = INT64_MAX;
  int64_t offset = 0;
  // The narrowest of a few tries is one that nothing interrupted.
  for (int attempt = 0; attempt < 3; attempt++) {
    struct timespec real;
    int64_t before = now_ns();
    timespec_get(&real, TIME_UTC);
    int64_t width = now_ns() - before;
    if (width >= narrowest) continue;
    narrowest = width;
    offset = nanoseconds(&real) - (before + width / 2);
  }
  return offset;
}

void sleep_ns(int64_t duration_ns) {
  struct timespec duration = {duration_ns / NS_PER_S, duration_ns % NS_PER_S};
  syscall(SYS_nanosleep, &duration, NULL);  // unlike libc's, this is no cancellation point
}
