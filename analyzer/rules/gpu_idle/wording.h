// What the rule says of what it found.
#pragma once

#include "analyzer/findings/rule.h"

typedef enum { COMPUTING, SLEEPING, READING, LOADER, GIL, CAUSES } Cause;

typedef struct {
  uint32_t call;  // that ends it
  uint32_t wait_stack;
  int64_t work, idle;
} Gap;

void idle_describe(Finding *finding, const Model *model, Cause cause, const Gap *example, const Gap *sum);
