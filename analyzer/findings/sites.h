// Sums up calls by the line that they are blamed on, for rules that judge each line as a whole.
#pragma once

#include "analyzer/findings/rule.h"

// The first member of a rule's own record of a line.
typedef struct {
  uint32_t first, last;  // calls
  uint64_t count;
} Tally;

// Start with SITES(model, type of the record).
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
void sites_free(Sites *sites);

// Whether the line repeats during the main work, rather than setting it up or winding it up.
bool tally_is_habit(const Model *model, const Tally *tally);
