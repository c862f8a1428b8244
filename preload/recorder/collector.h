// The thread that gathers GPU times and opens and closes windows. It is apart from the writer, which has a
// private descriptor table and so cannot call the driver.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "preload/base/thread.h"

typedef struct {
  int64_t (*collect)(Ring *ring);  // gathers what is ready, and returns how long to sleep
  void (*drain)(Ring *ring);       // also waits briefly for work in flight
  void (*abandon)(Ring *ring);     // gathers all that has finished, and counts the rest as lost
} CollectorJobs;

bool collector_start(CollectorJobs jobs);
bool collector_stop(void);  // false where it did not end in time

// False without a collector, as in a child of fork or vfork.
bool collector_is_ours(void);

// Has the collector drain, and note how the process is about to leave; see ending_prepare.
void collector_settle(const char *left_by, int status);

// Waits for the collector's next round, where a source has said that it is behind.
void collector_wait(Thread *thread);
