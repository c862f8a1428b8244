// Wraps the host functions of graph nodes, so that each run is timed.
#pragma once

#include "preload/call.h"

// Whether the driver may yet run a function of the program. Any graph with a host node counts.
bool callbacks_may_be_queued(void);

// Replaces the pair with a wrapper that stays valid for good: a graph, its clones and its executables may
// run it at any time. Equal pairs from one place share a wrapper. Past a bound, pairs stay as they are.
void host_node_wrap(Call *call, CUhostFn *function, void **data);

// Gives back the program's own pair, if this one is a wrapper.
void host_node_unwrap(CUhostFn *function, void **data);
