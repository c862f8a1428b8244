// What the samples say of the host's work in a gap.
#pragma once

#include "analyzer/rules/gpu_idle/wording.h"

typedef struct {
  const Model *model;
  Map has_remedy;  // by stack
} Sampled;

typedef struct {
  int64_t time[CAUSES];     // of the computing causes
  uint32_t stacks[CAUSES];  // where most of each goes; for the GIL, its holder's
} GapSamples;

GapSamples gap_samples(Sampled *sampled, uint32_t call);  // of the gap before it
