#pragma once

#include "analyzer/findings/rule.h"
#include "analyzer/model/holdings.h"

typedef struct {
  uint32_t device;
  uint64_t held;      // bytes, as the last step began
  double each_step;   // bytes
  int64_t last_step;  // in which memory would run out, or did
  bool ran_out;
} Leak;

// `holders` are the lines that hold what was obtained in the loop.
void leak_describe(Finding *finding, const Model *model, const Leak *leak, const Holders *holders);
void out_of_memory_describe(Finding *finding, const Model *model, uint32_t failed, const Holders *holders);
