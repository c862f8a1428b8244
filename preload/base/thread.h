// What the recorder keeps for each thread of the program.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "store/store.h"

enum { DEFAULT_STREAM_SLOTS = 32 };  // the contexts in which one thread uses its own default stream

// All zeroes in the child of a fork that runs no handlers, such as _Fork, where the rings are gone.
typedef struct Thread {
  Ring *ring;
  struct StackCache *stacks;
  InFlight *call_in_flight;
  struct Watch *watch;        // NULL unless the thread is sampled
  uintptr_t real_call_frame;  // where on the stack a hook has passed its call on; 0 while none has
  uint32_t id;                // threads.id
  int32_t tid;
  int64_t first_ns;

  // Rises with each call that enqueues GPU work or waits for it: the clock hook keeps the reads around them.
  uint64_t work_calls;
  bool may_be_in_skipped_work;

  // Set while the thread runs one of the program's stream callbacks.
  InFlight *callback_in_flight;
  int64_t callback_gil_ns;

  CallRecord polls;  // back-to-back queries that are not written yet; its id is 0 where there are none
  int64_t last_poll_ns;
  struct {
    uint32_t context_id;
    uint32_t stream_id;
  } default_streams[DEFAULT_STREAM_SLOTS];
} Thread;

#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

// NULL until the thread's first recorded call, and again once it ends.
extern THREAD_LOCAL Thread *this_thread;

// True inside a hook and on cuwhy's own threads, where every hook passes straight through.
extern THREAD_LOCAL bool inside_cuwhy;

// Records the time from start_ns until now as cuwhy's own, if it is long enough to matter and in a window.
void thread_own_time(const Thread *thread, int64_t start_ns, const char *reason);
