// JAX never blocks in CUDA. A thread that needs a result sleeps until a callback says that it is there.
#pragma once

#include "analyzer/findings/rule.h"

void find_waits_for_results(Analysis *analysis, const Model *model);
