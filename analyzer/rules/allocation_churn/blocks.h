// Every block of memory that the run obtained, and why it need not have.
#pragma once

#include "analyzer/model/model.h"

typedef enum { SPACE_DEVICE, SPACE_MANAGED, SPACE_PINNED, SPACE_REGISTERED, SPACE_POOL, SPACE_MAPPED } Space;

typedef enum {
  CHURN_NONE,
  CHURN_KEEPS_GROWING,
  CHURN_NO_POOL,
  CHURN_POOL_PER_STREAM,
  CHURN_POOL_RELEASES,
  CHURN_EMPTIED_CACHE,
  CHURN_HANDLE_PER_CALL,
  CHURN_COUNT,
} Churn;

typedef struct {
  uint64_t bytes;
  uint32_t obtained, released;  // calls
  uint32_t replaces;            // the call that released a block which would have served
  uint32_t stream;              // the next one that its thread gave work to
  Space space;
  Churn churn;
} Block;

typedef ARRAY(Block) Blocks;

// In the order in which they were obtained.
Blocks blocks_collect(const Model *model);
