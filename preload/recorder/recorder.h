// The life of the recording in this process: its start at the first CUDA or compiler call, fork, and exit.
#pragma once

#include <stdbool.h>

#include "store/store.h"

// Opens the store at the first call. NULL where it could not be opened, and once the process is exiting.
Store *recorder_store(void);

// True in a child that was forked after CUDA had started. The driver refuses its calls.
extern bool driver_lost_by_fork;
