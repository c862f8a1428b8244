// How the sources of GPU times call for the thread that collects them.
#pragma once

#include <stdatomic.h>

#include "store/system.h"

extern Signal collector_signal;

static inline void collector_wake(void) { signal_raise(&collector_signal); }

// A source whose backlog has reached its bound says so, and the program waits for the collector's next round.
extern atomic_bool collector_behind;

static inline bool collector_is_behind(void) {
  return atomic_load_explicit(&collector_behind, memory_order_relaxed);
}
