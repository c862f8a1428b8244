// A trace has no graph's edges. For a graph that was captured, they follow from the captured calls.
#pragma once

#include "analyzer/model/model.h"

// The captures that have work on several streams. All zeroes is none.
typedef struct {
  ARRAY(Indexes) calls;  // each one's work, event records and waits, in order
  Map index_by_stacks;
} Captures;

Captures captures_collect(const Model *model);
void captures_free(Captures *captures);

// Whether a captured call becomes a node that uses memory.
static inline bool captures_work(const Call *call) {
  return call->kind == KIND_LAUNCH || call->kind == KIND_COPY || call->kind == KIND_MEMSET;
}

// The capture whose work has these stacks, one for one. NULL where there is none, or where
// captures with the same stacks differ in their edges.
const Indexes *captures_find(const Captures *captures, const Indexes *stacks);
