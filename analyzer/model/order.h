// An order of all calls and ops in which each comes after what it depends on.
#pragma once

#include "analyzer/model/model.h"

// A step is an index shifted left by one, plus STEP_OP for an op.
enum { STEP_OP = 1 };

// An op that its own call waits for is no step: it runs inside that call. Dependencies that go in a circle,
// which only a damaged trace has, are broken anywhere.
Indexes model_order(const Model *model);
