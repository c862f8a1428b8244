// The GPUs of a job's main process. `gpu_busy_s` is the time in which any of them worked, which says little
// about each.
#pragma once

#include <jansson.h>

#include "analyzer/job/words.h"

typedef struct {
  size_t count;  // of those that did a real part of the work
  double mean_busy_s;
} WorkingDevices;

WorkingDevices working_devices(const json_t *report);

// A sentence on how long each worked; empty unless there are several.
Words devices_words(const json_t *report);
