#pragma once

#include "analyzer/findings/rule.h"

// `op` is the longest of the kernels, and `total` the time of all.
void small_grid_describe(Finding *finding, const Model *model, uint32_t op, int64_t blocks, int64_t total);
