// Helps the rules about work that is done again and again where once would do.
#pragma once

#include "analyzer/findings/rule.h"

// Whether something that repeats from call `first` to call `last` is only a warm-up: the lines that gave
// the GPU work meanwhile go on to give it far more without it.
bool habit_settles(const Model *model, uint32_t first, uint32_t last);
// The same, but the later work may come from any line.
bool habit_precedes_main_work(const Model *model, uint32_t first, uint32_t last);

// The fix does without the call, or without the host time before it, and the finding owns that time.
void habit_drop_call(Finding *finding, const Model *model, uint32_t call);
void habit_drop_gap(Finding *finding, uint32_t call, int64_t ns);

// Sorts the values; 0 for none.
typedef ARRAY(int64_t) Durations;
int64_t median_of(Durations *values);
