#pragma once

#include "analyzer/findings/rule.h"

typedef struct {
  bool is_float32;
  int64_t ns;
  uint32_t longest;  // an op
  double speed_up;   // assumed for that one
} MatmulTotals;

void matmul_describe(Finding *finding, const Model *model, const MatmulTotals *totals);
