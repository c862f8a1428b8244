// What the rule says of what it found.
#pragma once

#include "analyzer/findings/rule.h"

typedef struct {
  bool identical;
  int64_t capture_ns, instantiate_ns, destroy_ns;
} RebuildTotals;

void rebuilds_describe(Finding *finding, const RebuildTotals *totals, Toolkit toolkit, uint32_t nodes,
                       int64_t changed_nodes);
