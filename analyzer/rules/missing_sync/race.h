// A race: the unordered pairs of operations between two lines, and what their timestamps showed.
#pragma once

#include "analyzer/rules/missing_sync/access.h"

// Timestamps of different streams agree this well.
#define TIMESTAMP_ERROR (2 * MICROSECOND)

typedef struct {
  Access first, second;   // in the order in which they were enqueued
  uint32_t allocated;     // a call
  bool reused;            // the memory was freed and obtained again between the two
  uint32_t graph_launch;  // a call, where both are nodes of one graph; their calls are then the captured ones
  Interval first_ran, second_ran;  // zeroes for nodes that were not timed
} Pair;

typedef struct {
  size_t seen;         // how often the timestamps showed an overlap or the wrong order
  size_t unseen;       // and how often they did not
  Pair example;        // the first that was seen, or else the closest
  int64_t margin_ns;   // of the closest that was not seen
  Intervals when;      // the first few
  uint32_t last_call;  // counted
} Race;

typedef ARRAY(Race) Races;

static inline bool began_too_early(const Pair *pair) {
  return pair->second_ran.start < pair->first_ran.end - TIMESTAMP_ERROR;
}

uint64_t pair_key(const Model *model, const Pair *pair);  // equal for the same two lines, in either order
// Whether a library does both, in memory that it allocated for itself. It has means of ordering them that no
// call shows, gives its workspace to kernels that do not use it, and is beyond the user's reach.
bool pair_is_private(const Model *model, const Pair *pair);
void race_count(Race *race, const Pair *pair, bool seen);
void race_keep_interval(Race *race, Interval when);
void races_free(Races *races);
