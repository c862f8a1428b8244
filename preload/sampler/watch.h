// What a thread shows to the sampler. A watch outlives its thread and is then used again, so neither side
// ever waits for the other.
#pragma once

#include <stdatomic.h>
#include <time.h>

#include "preload/base/thread.h"
#include "preload/sampler/stack_timer.h"

typedef enum { WATCH_FREE, WATCH_CLAIMED, WATCH_NEW, WATCH_ADOPTED, WATCH_ENDED } WatchState;

// Any other value of Watch.wait is the address of the GIL's condition variable.
enum { NO_WAIT, OTHER_WAIT, PYTHON_LOCK_WAIT, FIRST_GIL_WAIT };

typedef struct Watch {
  _Atomic uintptr_t python_state;  // as of its latest call
  _Atomic uintptr_t wait;          // the hooked wait that it is in
  atomic_bool in_skipped_call;     // one that began in a pause, and so is not in `call`
  atomic_bool is_resting;          // set by the sampler, which then visits it rarely, and cleared by either
  _Atomic WatchState state;
  const InFlight *call;
  uintptr_t work_calls;  // the address of the thread's count, which ends with it
  uint32_t thread_id;
  int32_t tid;
  uintptr_t pthread;
  clockid_t cpu_clock;
  struct Watch *next;
  struct Watch *next_active;  // the sampler's own
  struct Subject *subject;    // likewise
  StackTimer timer;
} Watch;

// A thread calls these for itself. The first returns NULL on failure.
Watch *watch_begin(const Thread *thread, bool wants_timer);
void watch_end(Watch *watch);

// Rises when a watch begins, ends or stops resting.
extern atomic_uint watch_changes;

static inline void watch_stir(Watch *watch) {
  if (!atomic_load_explicit(&watch->is_resting, memory_order_relaxed)) return;
  watch->is_resting = false;
  watch_changes++;
}

static inline void watch_note_skipped_call(Watch *watch, bool is_inside) {
  // A store would take the cache line back from the sampler's core.
  if (watch && atomic_load_explicit(&watch->in_skipped_call, memory_order_relaxed) != is_inside)
    atomic_store_explicit(&watch->in_skipped_call, is_inside, memory_order_relaxed);
}

static inline void watch_note_wait(Watch *watch, uintptr_t wait) {
  if (!watch) return;
  atomic_store_explicit(&watch->wait, wait, memory_order_relaxed);
  watch_stir(watch);
}

// The sampler adopts a watch that is new, and frees one that has ended since.
Watch *watches_first(void);
bool watch_adopt(Watch *watch);

void watches_forget(void);
