// Before a rule proposes to let work overlap, it asks here whether the order may be there for a reason.
#pragma once

#include "analyzer/model/model.h"

typedef enum { APART_BY_STREAM, APART_BY_THREAD } Apart;

// Whether the work enqueued shortly before and after the call has two ops, on different streams or from
// different threads, that may touch the same memory. With `one_side`, that op must be one of the two.
bool neighbours_share_memory(const Model *model, uint32_t call, Apart apart, uint32_t one_side);
