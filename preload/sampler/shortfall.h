// What the samples lack, and why. The meta key `sampling` says it.
#pragma once

#include <stdbool.h>

typedef enum {
  SHORT_NO_THREAD,
  SHORT_NO_PEEKING,
  SHORT_LATE_FILTER,
  SHORT_NO_DESCRIPTORS,
  SHORT_NO_PROC,
  SHORT_NO_RUN_QUEUE,
  SHORT_NO_TIMER,
  SHORT_OLD_KERNEL,
  SHORT_VALGRIND,
  SHORT_SIGNAL_TAKEN,
  SHORT_OWN_PROFILER,
  SHORT_SIGNAL_STACK,
  SHORT_UNKNOWN_COLLECTOR,
  SHORTFALL_COUNT
} Shortfall;

// Any thread may call these two, also in a signal handler.
void shortfall_note(Shortfall shortfall);
bool shortfall_holds(Shortfall shortfall);

// In a Python program few threads have a timer, so the lack of one is no news.
void shortfalls_excuse_timers(void);

// The key's value at the first call, and again where it has changed; else NULL. One thread at a time.
const char *shortfalls_news(void);
void shortfalls_forget(void);
