// What the rule says of what it found.
#pragma once

#include "analyzer/findings/rule.h"

// A body shorter than this costs less than the driver's hand-over around it.
#define TRIVIAL_BODY (100 * MICROSECOND)

typedef enum { LONG_BODY, GIL_WAIT, GRAPH_HOST_NODE, MANY_SHORT, DRIVER_DELAY, CAUSE_COUNT } Cause;

typedef struct {
  size_t runs;
  int64_t body_ns, cpu_ns, gil_ns;
  int64_t queued_ns;    // behind other streams' callbacks
  int64_t handover_ns;  // the driver's delays before and after
  bool in_graph;
} Totals;

void callbacks_describe(Finding *finding, Cause cause, const Totals *totals, size_t streams);
void callbacks_add_evidence(Finding *finding, const Model *model, const Totals *totals, uint32_t frame_id);
void callbacks_describe_as_frameworks(Finding *finding);
