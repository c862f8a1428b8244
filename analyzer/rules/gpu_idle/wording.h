// What the rule says of what it found.
#pragma once

#include "analyzer/findings/rule.h"

// Samples tell the first three apart. Without any, all computing counts as the program's own.
typedef enum { COMPUTING, IN_LIBRARY, LOADING, SLEEPING, READING, PRODUCER, GIL, CAUSES } Cause;

typedef struct {
  uint32_t call;   // that ends it
  uint32_t stack;  // where its time goes; 0 where unknown
  uint32_t wait_stack;
  int64_t work, idle;
} Gap;

const char *idle_cause_name(Cause cause);
void idle_describe(Finding *finding, const Model *model, Cause cause, const Gap *example, const Gap *sum);

typedef struct {
  int64_t count, total, longest;
} Pauses;

void collections_describe(Finding *finding, const Pauses *pauses);
void no_core_describe(Finding *finding, const Pauses *pauses);
