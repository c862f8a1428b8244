// Where each CPython version keeps the state of its threads, as byte offsets in a 64-bit build. Some are in
// private structures that a patch release may change, so whoever reads them checks what lies beside them.
#pragma once

#include <stdint.h>

#include "preload/stack/python_layout.h"

// The same in every version.
enum {
  THREAD_INTERPRETER = 16,
  GIL_HOLDER_FROM_CONDITION = -24,
  GARBAGE_FROM_COLLECTING = 8,          // a list
  STATISTICS_BYTES = 72,                // just before `collecting`; they change at the end of each collection
  INTERPRETER_FROM_RUNNING_THREAD = 8,  // before 3.12
};

// A bit of a thread's status in 3.12, and values of it later.
enum { STATUS_ACTIVE = 1 << 4, STATUS_ATTACHED = 1, STATUS_SUSPENDED = 2 };

typedef struct {
  int minor_version;
  uint16_t pthread;         // in a thread
  uint16_t status;          // in a thread, from 3.12 on
  uint16_t running_thread;  // in _PyRuntime, before 3.12
  uint16_t collecting;      // in an interpreter
} PythonOffsets;

// NULL for a version that is not known.
const PythonOffsets *python_offsets_for(const PythonLayout *layout);
