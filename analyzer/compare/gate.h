// Decides whether a run passes `cuwhy check`.
#pragma once

#include "analyzer/compare/suppressions.h"

typedef struct {
  json_t *rules;  // an object whose keys are the chosen rules; empty for all
  Suppressions suppressions;
  double max_recoverable;  // a share of the run; negative for no such limit
  const json_t *baseline;  // a report, or NULL
  double tolerance;        // the share by which the run, or a finding, may grow over the baseline
} Gate;

// Returns {reasons, findings, accepted}: sentences on why it fails, which are none where it passes, the
// findings that fail it, and the number that are suppressed.
json_t *gate_judge(Gate *gate, const json_t *report);
