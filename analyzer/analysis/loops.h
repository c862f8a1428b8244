#pragma once

#include "analyzer/findings/state.h"

// Adds `loop` and `loops`, once all findings are in.
void add_loops(json_t *report, const Analysis *analysis);
