// Finds pairs of operations that use the same memory with nothing to order them.
#pragma once

#include "analyzer/rules/missing_sync/access.h"
#include "analyzer/rules/support/traits.h"

typedef struct {
  Access first, second;  // in the order in which they were enqueued
  uint32_t allocated;    // a call
  bool reused;           // the memory was freed and obtained again between the two
} Pair;

// All pairs between two lines.
typedef struct {
  size_t seen;         // how often the timestamps showed an overlap or the wrong order
  size_t unseen;       // and how often they did not
  Pair example;        // the first that was seen, or else the closest
  int64_t margin_ns;   // of the closest that was not seen
  Intervals when;      // the first few
  uint32_t last_call;  // counted

} Race;

typedef ARRAY(Race) Races;

Races races_find(TraitCache *traits);
void races_free(Races *races);
