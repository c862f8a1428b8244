#pragma once

#include "analyzer/findings/rule.h"

typedef struct {
  int64_t runs, ns;
} FusionTotals;

void fusion_describe(Finding *finding, const FusionTotals *totals);
