// What the rest of the preload needs from the hooks on clocks, host waits and NVTX.
#pragma once

#include <stdint.h>

#include "preload/thread.h"

// CLOCK_MONOTONIC, read past the clock hook.
int64_t now_ns(void);

// Clock reads made by the library that holds this address are never recorded.
void clock_ignore_library(const void *address);

// Writes the reads that the thread holds back. Called before each call that raises work_calls, and must
// cost next to nothing where there are none.
void clock_flush(Thread *thread);

// Writes whatever the calling thread still holds, such as open ranges, when it or the process ends.
void host_thread_end(Thread *thread);
void host_after_fork_in_child(void);
