// Wraps the host functions of graph nodes, so that each run is timed.
#pragma once

#include "preload/base/call.h"

// Replaces the pair with a wrapper that stays valid for good: a graph, its clones and its executables may
// run it at any time. Equal pairs from one place share a wrapper. Past a bound, pairs stay as they are.
void host_node_wrap(Call *call, CUhostFn *function, void **data);
