// The rows of a generated trace that are not calls: the process, its device, streams, kernels and stacks.
#pragma once

#include <sqlite3.h>

#include "store/store.h"

typedef struct {
  long launches, streams, stacks, allocations, ranks;
  long rate;              // launches a second of real time; 0 for as fast as the writer goes
  long unique_arguments;  // no two launches share theirs
} Shape;

enum { LEGACY_STREAM = 1, FIRST_STREAM, KERNEL_COUNT = 60 };

enum {
  API_INIT = 1,
  API_STREAM_CREATE,
  API_ALLOC,
  API_ALLOC_PINNED,
  API_COPY,
  API_LAUNCH,
  API_EVENT_RECORD,
  API_WAIT_EVENT,
  API_SYNC,
};

void scenery_put(Ring *ring, const Shape *shape, long rank, int64_t first_ns);
void scenery_put_ending(Ring *ring, int64_t end_ns);

// Fills in what `cuwhy run` would after the program has ended.
bool scenery_symbolize(sqlite3 *db);
