// What a finding has been told of its occurrences. For the files that implement rule.h.
#pragma once

#include "analyzer/findings/state.h"

enum { MAX_SPANS = 200 };

// What lies under the line that some occurrences are blamed on.
typedef struct {
  const char *operator_name;
  uint32_t site, library_site;
  bool is_backward;  // whatever line starts a backward pass, its work is not that line's
  int64_t weight;
} Inside;

// Calls that a release reported under another name.
typedef struct {
  const char *rule, *cause;
  Map sites;  // weights
} FormerPart;

struct Occurrences {
  ARRAY(FormerPart) former_parts;
  Map weights;       // by stack
  Map former_sites;  // weights, by the line that calls CUDA, be it a helper's
  Map inside_numbers;
  ARRAY(Inside) insides;
  Tally tally;
  Interval spans[MAX_SPANS];  // of every `stride`th occurrence
  size_t span_count;
  uint64_t seen, stride;
  uint8_t *claims;  // two bits for each call: itself, and the gap before it
};

bool finding_has_claimed(const Finding *finding, uint32_t call, bool gap);
void finding_sort_spans(Finding *finding);

// Adds `library_location`, `library_places`, `operator` and `operators` to the finding's entry.
void describe_insides(const Finding *finding, json_t *entry);

uint32_t finding_library_site(const Finding *finding);  // of `library_location`; 0 for none
