// A training step's passes, and the forward call that each backward one belongs to.
#pragma once

#include "analyzer/model/model.h"

typedef enum { PASS_FORWARD, PASS_BACKWARD, PASS_OPTIMIZER, PASSES } Pass;

// All that is neither of the other two counts as forward.
Pass call_pass(const Model *model, uint32_t call);
const char *pass_name(Pass pass);

// For GPU work of a backward pass, a call of the forward operator that caused it. For any other call, and
// where that cannot be told, the call itself.
uint32_t call_cause(const Model *model, uint32_t call);
