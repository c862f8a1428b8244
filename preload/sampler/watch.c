#include "preload/sampler/watch.h"

#include <pthread.h>

#include "preload/base/pages.h"

atomic_uint watch_changes;

static Watch *_Atomic first;

static bool move(Watch *watch, WatchState from, WatchState to) {
  return watch->state == from && atomic_compare_exchange_strong(&watch->state, &from, to);
}

static Watch *claim(void) {
  for (Watch *watch = first; watch; watch = watch->next)
    if (move(watch, WATCH_FREE, WATCH_CLAIMED)) return watch;
  Watch *watch = pages_map(sizeof *watch);
  if (!watch) return NULL;
  watch->state = WATCH_CLAIMED;
  watch->next = first;
  while (!atomic_compare_exchange_weak(&first, &watch->next, watch)) continue;
  return watch;
}

Watch *watch_begin(const Thread *thread, bool wants_timer) {
  Watch *watch = claim();
  if (!watch) return NULL;
  watch->python_state = 0;
  watch->wait = NO_WAIT;
  watch->in_skipped_call = watch->is_resting = false;
  watch->call = thread->call_in_flight;
  watch->work_calls = (uintptr_t)&thread->work_calls;
  watch->thread_id = thread->id;
  watch->tid = thread->tid;
  watch->pthread = (uintptr_t)pthread_self();
  pthread_getcpuclockid(pthread_self(), &watch->cpu_clock);
  stack_timer_create(&watch->timer, watch->tid, wants_timer);
  watch->state = WATCH_NEW;
  watch_changes++;
  return watch;
}

void watch_end(Watch *watch) {
  stack_timer_destroy(&watch->timer);
  if (!move(watch, WATCH_NEW, WATCH_FREE)) watch->state = WATCH_ENDED;
  watch_changes++;
}

Watch *watches_first(void) { return first; }

bool watch_adopt(Watch *watch) { return move(watch, WATCH_NEW, WATCH_ADOPTED); }

void watches_forget(void) {
  first = NULL;
  watch_changes = 0;
}
