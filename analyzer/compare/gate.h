// Decides whether a run passes `cuwhy check`.
#pragma once

#include "analyzer/compare/suppressions.h"

#define EVERY_CAUSE "*"

typedef struct {
  json_t *rules;  // for each chosen rule, an object whose keys are its chosen causes; empty for all rules
  Suppressions suppressions;
  double max_recoverable;  // a share of the run; negative for no such limit
  const json_t *baseline;  // a report, or NULL
  double tolerance;        // the share by which the run, a step or a finding may grow over the baseline
} Gate;

// Returns {reasons, findings, accepted, blameless}: sentences on why it fails, which are none where it
// passes, the findings that fail it, the number that are suppressed, and those that are not the program's
// fault and were not asked for.
json_t *gate_judge(Gate *gate, const json_t *report);
