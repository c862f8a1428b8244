// The NVTX ranges of a run. They are read when asked for.
#pragma once

#include "analyzer/model/model.h"

typedef struct {
  Interval when;
  uint32_t name;  // for range_name
} NvtxRange;

typedef ARRAY(NvtxRange) NvtxRanges;

// Without those that XLA, Thrust and NCCL put around their own insides, which mean nothing to their users.
NvtxRanges users_ranges(const Model *model);
const char *range_name(const Model *model, uint32_t name);  // holds until the next look-up
