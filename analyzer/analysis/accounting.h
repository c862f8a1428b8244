// Splits the run's time between the GPU's work and the causes of its idleness.
#pragma once

#include "analyzer/findings/state.h"

typedef struct {
  int64_t wall, busy, peer_wait;
  int64_t idle[MAX_OWNERS];  // with the two above, they sum to `wall`
  Interval longest_start_up;
  uint32_t longest_start_up_call;
} Accounts;

Accounts account_time(const Analysis *analysis);
json_t *accounts_json(const Accounts *accounts);
