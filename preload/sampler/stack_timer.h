// Copies the top of a running thread's native stack, which only that thread can do. The sampler arms a timer
// on the thread's CPU clock, and at the kernel's next tick a signal handler makes the copy.
#pragma once

#include <stdatomic.h>
#include <stddef.h>

#include "preload/base/thread.h"
#include "processor.h"

enum { SNAPSHOT_BYTES = 32 << 10 };

typedef struct {
  Registers registers;
  uint32_t call_stack_id;  // that of the thread's latest call
  uintptr_t start;         // the address that `stack` was copied from
  size_t bytes;
  unsigned char stack[SNAPSHOT_BYTES];
} Snapshot;

typedef enum { TIMER_IDLE, TIMER_ARMED, TIMER_TAKEN } TimerPhase;

typedef struct {
  atomic_int id;             // negative where the thread has none
  _Atomic TimerPhase phase;  // the snapshot is the handler's while it is armed, and else the sampler's
  Snapshot snapshot;
} StackTimer;

// Installs the handler, where that is harmless. Without this call no thread gets a timer.
void stack_timers_enable(void);
void stack_timers_disable(void);

// A thread calls these for itself.
void stack_timer_create(StackTimer *timer, int32_t tid);
void stack_timer_cancel(StackTimer *timer);  // for good
void stack_timer_destroy(StackTimer *timer);
// Before a longjmp to this stack pointer, by which a handler of the program's may leave ours.
void stack_timer_note_jump(StackTimer *timer, uintptr_t target);

// For the sampler. Arming gives one signal at most. A snapshot is returned once, and lasts until the next
// arming.
void stack_timer_arm(StackTimer *timer);
const Snapshot *stack_timer_take(StackTimer *timer);
