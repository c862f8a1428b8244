#pragma once

#include "analyzer/analysis/accounting.h"

// The steps that take far longer than `usual`, in groups with one cause. `accounts` are those of their loop.
json_t *slow_steps_json(const Analysis *analysis, const Indexes *steps, int64_t usual,
                        const Accounts *accounts);
int64_t least_slow_step(int64_t usual);
