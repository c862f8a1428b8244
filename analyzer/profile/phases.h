// Where in its code the program is over a stretch of time, as the stacks of its calls and samples show.
#pragma once

#include <jansson.h>

#include "analyzer/model/model.h"

// Returns a list of bars for each of a few depths, from the first at which the stacks differ. A bar is
// {start, end, label, style}, in the report's seconds.
json_t *phases_during(const Model *model, uint32_t thread, Interval when);
