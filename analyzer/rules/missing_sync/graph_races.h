// Finds nodes of one captured graph that use the same memory with no edge between them.
#pragma once

#include "analyzer/rules/missing_sync/captures.h"
#include "analyzer/rules/missing_sync/footprint.h"
#include "analyzer/rules/missing_sync/race.h"

// Start with the first three and captures_collect.
typedef struct {
  const Model *model;
  Footprints *footprints;
  LiveMemory *memory;
  Captures captures;
  Map checked;  // graph_contents.id
  Map sites;    // the pairs of lines that have a race
} GraphRaces;

// Adds the races inside the graph that the call launches, unless it has been checked.
void graph_races_check(GraphRaces *graphs, uint32_t launch, Races *races);
void graph_races_free(GraphRaces *graphs);
