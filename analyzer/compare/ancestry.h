// Finds what a baseline says about each finding of a later run.
#pragma once

#include <stdbool.h>

#include "analyzer/compare/steps.h"

typedef struct {
  bool known;   // whether the baseline has it, under any name
  Costs costs;  // with those of the other parts, where the baseline has them as one finding
} Ancestry;

// One for each of `findings`, which are the second run's. The caller frees the array.
Ancestry *trace_ancestry(const Runs *runs, json_t *findings);

// The findings and the opportunities of a report, as a new array.
json_t *findings_and_opportunities(const json_t *report);
