#pragma once

#include <jansson.h>

// Pairs two runs' rows of `totals.lines` as objects of {before, after}, where either may be absent. Line
// numbers and folders do not count: within each function, lines pair by their order and by what they call.
json_t *pair_lines(json_t *before, json_t *after);
