// Copies the top of a running thread's native stack, which only that thread can do. The sampler arms a timer
// on the thread's CPU clock, and at the kernel's next tick a signal handler makes the copy.
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "preload/base/thread.h"
#include "processor.h"

enum { SNAPSHOT_BYTES = 32 << 10 };

// What a thread has done since its latest call or wait.
typedef struct {
  int64_t start_ns;
  uint32_t stack_id;  // of that call or wait
} Run;

typedef struct {
  Registers registers;
  int64_t time_ns;
  Run run;
  uintptr_t start;  // the address that `stack` was copied from
  size_t bytes;
  unsigned char stack[SNAPSHOT_BYTES];
} Snapshot;

typedef enum { TIMER_IDLE, TIMER_ARMED, TIMER_TAKEN } TimerPhase;

typedef struct {
  atomic_int id;             // negative where the thread has none
  _Atomic TimerPhase phase;  // the snapshot is the handler's while it is armed, and else the sampler's
  _Atomic int64_t run_start_ns;
  _Atomic uint32_t run_stack_id;
  Snapshot snapshot;
} StackTimer;

static inline void stack_timer_begin_run(StackTimer *timer, Run run) {
  if (atomic_load_explicit(&timer->id, memory_order_relaxed) < 0) return;
  atomic_store_explicit(&timer->run_start_ns, run.start_ns, memory_order_relaxed);
  atomic_store_explicit(&timer->run_stack_id, run.stack_id, memory_order_relaxed);
}

static inline Run stack_timer_run(const StackTimer *timer) {
  return (Run){timer->run_start_ns, timer->run_stack_id};
}

// Allows timers, where they are harmless.
void stack_timers_enable(void);
void stack_timers_disable(void);

// A thread calls these for itself.
void stack_timer_create(StackTimer *timer, int32_t tid, bool is_wanted);
void stack_timer_cancel(StackTimer *timer);  // for good
void stack_timer_destroy(StackTimer *timer);
// Before a longjmp to this stack pointer, by which a handler of the program's may leave ours.
void stack_timer_note_jump(StackTimer *timer, uintptr_t target);

// For the sampler. Arming gives one signal at most. A snapshot is returned once, and lasts until the next
// arming.
void stack_timer_arm(StackTimer *timer);
const Snapshot *stack_timer_take(StackTimer *timer);
