// What the rule says of what it found.
#pragma once

#include "analyzer/findings/rule.h"

// The launches of one stream.
typedef struct {
  uint32_t first_blocked, last_blocked;  // calls
  uint64_t blocked;
  int64_t blocked_time, time_in_scope;
} Queue;

typedef struct {
  uint64_t count;
  int64_t host, gpu;
  int64_t usual;  // the time of one launch
} Phase;

static inline int64_t mean(int64_t total, uint64_t count) { return count ? total / (int64_t)count : 0; }

void queue_describe(Finding *finding, const Model *model, const Queue *queue, Phase before, Phase after);
