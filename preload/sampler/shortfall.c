#include "preload/sampler/shortfall.h"

#include <stdatomic.h>
#include <stdio.h>

#define NO_NATIVE_STACKS ", so running native code has no stacks"
#define NO_CORE_UNSEEN ", so time without a core is not seen"

static const char *const sentences[SHORTFALL_COUNT] = {
    [SHORT_NO_THREAD] = "the sampler could not start, so there are no samples",
    [SHORT_NO_PEEKING] =
        "the sandbox forbids process_vm_readv, so samples have no stacks and miss garbage collections",
    [SHORT_LATE_FILTER] =
        "the program added a seccomp filter, so later samples have no stacks and miss garbage collections",
    [SHORT_NO_DESCRIPTORS] = "the sandbox forbids close_range and unshare" NO_CORE_UNSEEN,
    [SHORT_NO_PROC] = "the sandbox forbids reading /proc" NO_CORE_UNSEEN,
    [SHORT_NO_RUN_QUEUE] = "the kernel has no schedstat" NO_CORE_UNSEEN,
    [SHORT_NO_TIMER] = "the sandbox forbids CPU timers" NO_NATIVE_STACKS,
    [SHORT_OLD_KERNEL] = "this kernel's timers would interrupt system calls" NO_NATIVE_STACKS,
    [SHORT_VALGRIND] = "under Valgrind a timer would interrupt system calls" NO_NATIVE_STACKS,
    [SHORT_SIGNAL_TAKEN] = "the C library's own signal is not as expected" NO_NATIVE_STACKS,
    [SHORT_OWN_PROFILER] = "the program has a profiler's signal handler" NO_NATIVE_STACKS,
    [SHORT_SIGNAL_STACK] = "a thread has a signal stack of its own, so its running native code has no stacks",
    [SHORT_UNKNOWN_COLLECTOR] =
        "this build of Python has an unknown layout, so samples miss garbage collections",
};

enum { NOTHING_TOLD = -1, SENTENCE_BYTES = 128 };

static atomic_int shortfalls;
static int excused;
static int told = NOTHING_TOLD;

void shortfall_note(Shortfall shortfall) { shortfalls |= 1 << shortfall; }

bool shortfall_holds(Shortfall shortfall) { return shortfalls & 1 << shortfall; }

void shortfalls_excuse_timers(void) {
  excused = 1 << SHORT_NO_TIMER | 1 << SHORT_OLD_KERNEL | 1 << SHORT_VALGRIND | 1 << SHORT_SIGNAL_TAKEN |
            1 << SHORT_OWN_PROFILER | 1 << SHORT_SIGNAL_STACK;
}

const char *shortfalls_news(void) {
  static char text[SHORTFALL_COUNT * SENTENCE_BYTES];
  int worth_telling = shortfalls & ~excused;
  if (told == worth_telling) return NULL;
  told = worth_telling;
  int length = 0;
  for (int shortfall = 0; shortfall < SHORTFALL_COUNT; shortfall++) {
    if (!(told & 1 << shortfall)) continue;
    length += snprintf(text + length, sizeof text - length, "%s%s", length ? "; " : "", sentences[shortfall]);
  }
  return length ? text : "on";
}

void shortfalls_forget(void) {
  shortfalls = excused = 0;
  told = NOTHING_TOLD;
}
