// Keeps the few clock reads around GPU work, so that the analyzer can tell what the program's timers
// measured.
#pragma once

#include <errno.h>
#include <stdbool.h>

#include "preload/base/thread.h"
#include "preload/base/time.h"
#include "preload/base/window.h"

// The calling thread, if what it does outside CUDA is being recorded.
static inline Thread *host_recorded_thread(void) {
  return this_thread && !inside_cuwhy && window_open() ? this_thread : NULL;
}

// These bracket a hook's own work, against signal handlers too. Pass the first one's result to the second.
static inline int host_enter(void) {
  inside_cuwhy = true;
  atomic_signal_fence(memory_order_seq_cst);
  return errno;
}

static inline void host_leave(int saved_errno) {
  errno = saved_errno;
  atomic_signal_fence(memory_order_seq_cst);
  inside_cuwhy = false;
}

// `monotonic` is the program's own reading, where that is on the trace's clock.
void clock_note_read(const Thread *thread, const void *caller, const struct timespec *monotonic);

// Writes the reads that the thread holds back. Called before each call that raises work_calls, and must
// cost next to nothing where there are none.
void clock_flush(Thread *thread);

// Takes back the thread's latest read, if that was just now: it set the deadline of a wait.
void clock_drop_deadline_read(int64_t wait_start_ns);
// Takes back the reads that were made by the Python instruction that is still running.
void clock_drop_reads_of_instruction(void);
// A read that follows at once, or in the same Python instruction, only checks whether the deadline has
// passed.
void clock_expect_deadline_check(bool by_interpreter);
// Writes the reads so far, without beginning a new gap between GPU work.
void clock_write_held(const Thread *thread);

void clock_after_fork_in_child(void);
