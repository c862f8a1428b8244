// What the rule says of what it found.
#pragma once

#include "analyzer/findings/rule.h"

// Samples tell the first five apart: the program's own work, a library's without and with a known remedy, an
// exchange with other ranks, and a data loader's work.
typedef enum {
  COMPUTING,
  IN_LIBRARY,
  REMEDIED,
  EXCHANGING,
  LOADING,
  SLEEPING,
  READING,
  PRODUCER,
  GIL,
  CAUSES
} Cause;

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
