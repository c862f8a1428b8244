// The one test of whether something recurs with a loop, or is a one-off.
#pragma once

#include "analyzer/model/model.h"

// Some calls that a rule takes for one thing, such as those of a line. All zeroes is none.
typedef struct {
  uint32_t first, last;  // calls
  uint64_t count;
  uint32_t steps;  // how many of the steps they fall in
  uint32_t last_step, step_before;
} Tally;

void tally_add(Tally *tally, const Model *model, uint32_t call);
void tally_add_step(Tally *tally, uint32_t step);  // for what is no call

// It recurs if it falls in several steps, and does not die out while its loop has hardly begun. In a program
// without a loop, whatever happens several times does.
bool tally_recurs(const Model *model, const Tally *tally);

// The longest few of some durations. Whatever is longer than all but two of them does not repeat.
typedef struct {
  int64_t ns[3];  // longest first
} Longest;

void longest_add(Longest *longest, int64_t ns);
static inline int64_t longest_repeating(const Longest *longest) {
  return longest->ns[COUNT_OF(longest->ns) - 1];
}
