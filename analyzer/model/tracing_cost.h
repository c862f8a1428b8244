// What tracing adds to a run. docs/model.md says where the figures come from.
#pragma once

#include "analyzer/model/model.h"

// Inside a call that enqueues work or instantiates a graph: CUPTI's share. Timing events lie outside it, in
// the hook's cost.
int64_t tracing_in_call(const Model *model, uint32_t call);
// In the GPU's time for an op.
int64_t tracing_in_op(const Model *model, uint32_t op);
