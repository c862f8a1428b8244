// What the rule says of what it found.
#pragma once

#include "analyzer/findings/host_gaps.h"
#include "analyzer/findings/rule.h"

typedef enum { EXPLICIT_SYNC, READBACK, BLOCKING_COPY, FORMS } Form;

// What happened on a thread from a sync to the end of its next one, or in all such turns.
typedef struct {
  Turns work;
  int64_t idle;
  int64_t host, explained;  // all its host time, and what of it is one-off or another rule's
  uint32_t restart;         // the call that gave the GPU work again
  bool ends_in_sync;
  bool is_cut;         // by a pause, or by the end of what is judged
  uint64_t handovers;  // turns whose work goes to another GPU than the one that was waited for
} Turn;

void syncs_describe(Finding *finding, const Model *model, uint32_t example, Form form, const Turn *turns);
void result_waits_describe(Finding *finding, int64_t gpu, int64_t idle);

// `extra` is what the syncs wait beyond their threads' own work, of the `working` time of those threads.
void device_wide_describe(Finding *finding, int64_t extra, int64_t working);
