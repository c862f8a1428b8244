// The thread that samples what the program's threads do between their CUDA calls. It takes no lock, calls
// nothing of the program's, and reads the program's memory only through peek.h.
#pragma once

#include "preload/sampler/watch.h"
#include "preload/stack/python.h"

// Starts it if the options say so. Call it once the store's threads run and the window has its state.
void sampler_start(Ring *ring, Store *store);
void sampler_wake(void);           // a window has opened
void sampler_stop(void);           // waits a bounded time for the last rows
void sampler_before_filter(void);  // gives up the system calls that a new seccomp filter might kill for
void sampler_after_fork_in_child(void);

extern atomic_bool sampler_is_on;

// A thread calls these for itself. It is sampled from its first call on.
void sampler_watch_thread(Thread *thread);
void sampler_forget_thread(Thread *thread);

static inline void sampler_note_call(Thread *thread) {
  if (!thread->watch && atomic_load_explicit(&sampler_is_on, memory_order_relaxed))
    sampler_watch_thread(thread);
  if (!thread->watch) return;
  watch_stir(thread->watch);
  uintptr_t state = python_own_state();
  // A store would take the cache line back from the sampler's core.
  if (state != atomic_load_explicit(&thread->watch->python_state, memory_order_relaxed))
    thread->watch->python_state = state;
}
