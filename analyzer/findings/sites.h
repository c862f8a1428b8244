// Sums up calls by the line that they are blamed on, for rules that judge each line as a whole.
#pragma once

#include "analyzer/findings/rule.h"

// Start with SITES(model, type of the record). A rule's own record of a line begins with a Tally.
typedef struct {
  const Model *model;
  size_t record_size;
  Map position_by_site;
  ARRAY(Tally *) records;
} Sites;

#define SITES(of_model, type) ((Sites){.model = (of_model), .record_size = sizeof(type)})

// Counts the call, and returns its line's record, which is zeroed when new.
void *sites_count(Sites *sites, uint32_t call);
void *sites_find(const Sites *sites, uint32_t call);  // NULL where none of its line's calls was counted
// The same, for a line other than the call's own, or any other key.
void *sites_count_at(Sites *sites, uint64_t site, uint32_t call);
void *sites_find_at(const Sites *sites, uint64_t site);
void sites_free(Sites *sites);
