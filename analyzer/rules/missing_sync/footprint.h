// The memory that a kernel, copy, memset or graph launch uses.
#pragma once

#include "analyzer/rules/missing_sync/kernels.h"

typedef struct Footprints Footprints;

typedef struct {
  Accesses accesses;
  bool orders_unseen;  // it may wait for other streams in a way that no call shows
} Footprint;

// A graph's kernels, copies and memsets, in the order in which they were added.
typedef struct {
  Footprint footprint;
  Indexes stacks;
} GraphNodes;

Footprints *footprints_create(const Model *model, LiveMemory *memory);
void footprints_destroy(Footprints *footprints);

// Must be asked in the order of the calls. The answer holds until the next question.
const Footprint *footprint_of(Footprints *footprints, uint32_t call);
// Of a graph that has just been launched. The caller frees both arrays.
GraphNodes graph_nodes_of(Footprints *footprints, uint32_t contents);
