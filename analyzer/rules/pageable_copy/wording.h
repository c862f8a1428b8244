// What the rule says of what it found.
#pragma once

#include "analyzer/findings/rule.h"
#include "analyzer/findings/sites.h"

typedef enum { UPLOAD, DOWNLOAD, DIRECTIONS } Direction;

typedef struct {
  Analysis *analysis;
  const Model *model;
  Direction direction;
  double pinned_rate;  // bytes per nanosecond
  bool rate_measured;
  Sites sites;
} Copies;

void copies_describe(Finding *finding, const Copies *copies, double bytes, int64_t blocked, int64_t copying);

void round_trips_describe(Finding *finding, int64_t trips, double bytes, int64_t blocked);
