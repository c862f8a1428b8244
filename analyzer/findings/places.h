// Locations, stacks and NVTX ranges as the report gives them. Each returns a new JSON value, null for none.
#pragma once

#include "analyzer/findings/state.h"

json_t *frame_location(const Frame *frame);
json_t *site_location(Trace *trace, uint32_t stack);
json_t *stack_frames(Trace *trace, uint32_t stack);

// The name of the innermost range that holds most of the spans, which are sorted.
json_t *range_holding(const Analysis *analysis, const Interval *spans, size_t count);

// The stack of the site with the most weight, leaving out the sites of `taken`. `weights` is by stack.
uint32_t heaviest_stack(Trace *trace, const Map *weights, const uint32_t *taken, size_t taken_count);
