// GPU times for recorded calls, from CUPTI or else from CUDA events.
#pragma once

#include "preload/call.h"

// Chooses the source and starts the collector. Later calls do nothing. `by_init` is false where the call has
// just created a context.
void gpu_start(Thread *thread, bool by_init);

// Around a call that gives the GPU work. The second sets its work_id.
void gpu_before_work(Call *call);
void gpu_after_work(Call *call);

// Hands CUPTI to the program's own profiler for good, and goes on with events.
void gpu_step_aside(void);

// CUPTI costs the program time on every launch, so it is off outside a window, until the first graph is
// instantiated.
void gpu_follow_window(bool open);
void gpu_before_instantiation(void);

// Around a call that may end the context. The second takes NULL too.
void gpu_before_context_end(Thread *thread, Context *context);
void gpu_after_context_end(Context *context);

// Collects what is left and stops the collector, at exit.
void gpu_finish(void);

// After gpu_finish, exit handlers may still launch work. Their own calls then collect its times.
extern atomic_bool gpu_unattended;
static inline bool gpu_is_unattended(void) {
  return atomic_load_explicit(&gpu_unattended, memory_order_relaxed);
}
void gpu_collect(Ring *ring);

// Counts the work that is still untimed when the trace closes.
void gpu_end(Ring *ring);

// Returns whether the parent had started CUDA.
bool gpu_after_fork_in_child(void);
