// Whether recording is on. Outside a window only calls that create or destroy state are recorded.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "store/store.h"

extern atomic_bool window_is_open;

static inline bool window_open(void) { return atomic_load_explicit(&window_is_open, memory_order_relaxed); }

// Whether a recent moment lies in the current pause, or in the one before the current window.
bool window_pause_holds(int64_t time_ns);

void window_begin(Ring *ring, Store *store);
void window_end(Ring *ring);
void window_set(Ring *ring, bool open);
// Acts on --delay, --duration, `cuwhy start` and `cuwhy stop`.
void window_tick(Ring *ring, Store *store);
