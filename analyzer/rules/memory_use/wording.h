#pragma once

#include "analyzer/findings/rule.h"
#include "analyzer/model/memory_levels.h"

typedef struct {
  uint32_t device;
  uint64_t held;      // bytes, as the last step began
  double each_step;   // bytes
  int64_t last_step;  // in which memory would run out, or did
  int64_t elsewhere;  // bytes that are not this process's to take
  bool ran_out, of_tensors;
  bool is_freed_later;  // the program frees all of it after the loop
} Leak;

typedef struct {
  uint32_t call;  // that failed
  uint64_t held;  // bytes, from the driver
  MemoryLevel level;
  Holders holders;
  bool of_tensors;  // the holders are
  bool leaks;
} Shortage;

// `holders` are the lines that hold what was obtained in the loop.
void leak_describe(Finding *finding, const Model *model, const Leak *leak, const Holders *holders);
void out_of_memory_describe(Finding *finding, const Model *model, const Shortage *shortage);
