// The program's own work between two calls of a thread.
#pragma once

#include "analyzer/rules/rule.h"

// Less than this is the price of a launch in Python; more is work of another kind.
#define LONG_GAP (200 * MICROSECOND)

typedef struct {
  int64_t total;  // without waiting for outside input or for other threads' CUDA work, and without tracing
  int64_t waited[WAIT_KINDS];  // the rest of `total` is computing
  uint32_t longest_wait_stack;
} HostWork;

// All zeroes where the gap before the call is short, is claimed, or belongs to a polling loop.
HostWork host_work_before(const Analysis *analysis, const Model *model, uint32_t call);
