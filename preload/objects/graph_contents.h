// Records what a graph contains, once for all graphs that are equal.
#pragma once

#include "preload/base/cuda_api.h"
#include "preload/base/thread.h"

// Returns graph_contents.id.
uint32_t graph_contents_id(Thread *thread, CUgraph graph);

// Gives the clone's nodes the stacks of the original's.
void graph_copy_stacks(CUgraph clone, CUgraph original);
