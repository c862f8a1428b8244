// What single steps and calls hold, for the tables and pictures that list them.
#pragma once

#include "analyzer/model/model.h"

typedef struct {
  int64_t calls, launches;
  int64_t gpu_busy_ns;  // -1 without GPU times
} StepSums;

StepSums step_sums(const Model *model, uint32_t step);

// Under the call's own stack, or else under the line that it works for; 0 for none.
uint32_t call_library_site(const Model *model, uint32_t call);
