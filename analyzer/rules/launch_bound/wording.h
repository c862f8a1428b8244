// What the rule says of what it found.
#pragma once

#include "analyzer/findings/rule.h"

typedef struct {
  Analysis *analysis;
  const Model *model;
  Finding *finding;
  int64_t host, gpu;
  uint64_t counts[OP_GRAPH + 1];  // by OpKind

} Launches;

void launches_describe(const Launches *launches);
