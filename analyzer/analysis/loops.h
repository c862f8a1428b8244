#pragma once

#include "analyzer/analysis/accounting.h"
#include "analyzer/findings/state.h"

// Adds `loop` and `loops`, once all findings are in.
void add_loops(json_t *report, const Analysis *analysis, const Accounts *accounts);
