// The program's functions that the driver holds behind wrappers of cuwhy's.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include "preload/base/cuda_api.h"

typedef struct {
  CUhostFn function;
  void *data;
} HostFunction;

// Wrappers that have yet to run, and wrappers in graphs, which may run at any time.
extern atomic_uint queued_wrapper_count;
extern atomic_uint node_wrapper_count;

static inline bool callbacks_may_be_queued(void) { return queued_wrapper_count || node_wrapper_count; }

// Puts the runner, which is always the same, in the place of a node's function, and `own` in that of its
// data.
void host_node_substitute(CUhostFn *function, void **data, CUhostFn runner, HostFunction *own);

// Gives back the program's own pair, if this one was substituted.
void host_node_unwrap(CUhostFn *function, void **data);
