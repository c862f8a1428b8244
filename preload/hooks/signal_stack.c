// The hook on sigaltstack, which keeps the sampler's signal off the program's own stacks.
#include "preload/sampler/signal_stack.h"

#include "preload/base/next.h"
#include "preload/sampler/shortfall.h"
#include "preload/sampler/watch.h"

static NextFunction next = {.name = "sigaltstack"};

HOOK_EXPORT int sigaltstack(const stack_t *wanted, stack_t *previous) {
  Watch *watch = this_thread ? this_thread->watch : NULL;
  if (watch && watch->timer.id >= 0 && wanted && !(wanted->ss_flags & SS_DISABLE)) {
    shortfall_note(SHORT_SIGNAL_STACK);
    stack_timer_cancel(&watch->timer);
  }
  return signal_stack_change(next_function(&next), wanted, previous);
}

// It is called in signal handlers, where dlsym is not safe.
__attribute__((constructor(101))) static void find_sigaltstack(void) { next_function(&next); }
