// The life of the recording in this process: its start at the first CUDA or compiler call, fork, and exit.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "store/store.h"

#define NS_PER_US INT64_C(1000)
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

// Opens the store at the first call. NULL where it could not be opened, and once the process is exiting.
Store *recorder_store(void);

// True in a child that was forked after CUDA had started. The driver refuses its calls.
extern bool driver_lost_by_fork;

void record_meta(Ring *ring, const char *key, Value value);
void record_loss(Ring *ring, const char *kind, uint64_t count, const char *detail);

// One line on stderr.
void warn_user(const char *format, ...) __attribute__((format(printf, 1, 2)));
