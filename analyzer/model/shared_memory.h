// Before a rule proposes to let work overlap, it asks here whether the order may be there for a reason.
#pragma once

#include "analyzer/model/model.h"

// Whether ops that were enqueued shortly before or after the call may touch the same memory from two streams,
// or from two threads, other than both to read it.
bool streams_share_memory(const Model *model, uint32_t call);
bool threads_share_memory(const Model *model, uint32_t call);
// The same between this op and those of other streams, leaving one stream out.
bool op_shares_memory(const Model *model, uint32_t op, uint32_t except_stream);
