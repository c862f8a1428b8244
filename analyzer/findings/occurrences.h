// What a finding has been told of its occurrences. For the files that implement rule.h.
#pragma once

#include "analyzer/findings/state.h"

enum { MAX_SPANS = 200 };

struct Occurrences {
  Map weights;  // by stack
  Interval extent;
  Interval spans[MAX_SPANS];  // of every `stride`th occurrence
  size_t span_count;
  uint64_t seen, stride;
  uint8_t *claims;  // two bits for each call: itself, and the gap before it
};

bool finding_has_claimed(const Finding *finding, uint32_t call, bool gap);
void finding_sort_spans(Finding *finding);
