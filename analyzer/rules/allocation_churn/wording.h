#pragma once

#include "analyzer/findings/rule.h"
#include "analyzer/rules/allocation_churn/blocks.h"

// Fewer are not worth a word, even as start-up.
enum { LEAST_ROUNDS = 3 };

typedef struct {
  Churn churn;
  const Block *costliest;
  Traits traits;  // of the call that obtained it
  size_t blocks, rounds;
  size_t syncs;  // that the fix does without
  uint64_t bytes;
  int64_t obtain_ns, release_ns, wait_ns;
} ChurnTotals;

const char *churn_cause(Churn churn);
// Sets the summary, the fix and the evidence.
void churn_describe(Finding *finding, const Model *model, const ChurnTotals *totals);

void handles_describe(Finding *finding, const ChurnTotals *totals);
