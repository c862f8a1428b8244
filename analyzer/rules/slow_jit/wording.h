#pragma once

#include "analyzer/findings/rule.h"
#include "analyzer/model/builds.h"

const char *jit_cause_name(JitCause cause);

typedef struct {
  size_t builds, modules;
  size_t trial_modules;                   // those that the compiler's own threads loaded, to time them
  uint32_t turns, first_turn, last_turn;  // of the loops, in which they happen
  int64_t ns;
} JitTotals;

// Sets the summary, the fix and the evidence of a finding about builds like this one.
void jit_describe(Finding *finding, const Model *model, const Build *example, const JitTotals *totals);

typedef struct {
  const Software *library;
  const Remedy *remedy;
  int64_t ns;
  bool for_threads, compiles, tunes, is_start_up, inputs_change;
} PlanTotals;

void plans_describe(Finding *finding, const PlanTotals *totals);
