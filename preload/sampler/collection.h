// Python's flag says that a collection is under way, but not whose it is, and a finalizer can let other
// threads run meanwhile. The collecting thread is the one that stays at one instruction throughout.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "preload/stack/python_layout.h"

// Where one thread was when it was first seen during a collection. It starts zeroed.
typedef struct {
  uint64_t collection;
  uintptr_t thread, frame;
  uint64_t position, work_calls;
  bool is_bystander;
} Suspect;

typedef struct {
  uint64_t collection;  // differs from one collection to the next
  uintptr_t thread;     // the PyThreadState
  uint64_t work_calls;  // see Thread; 0 where unknown
  bool is_attached;
} Sighting;

// Call it for each reading during a collection. A finalizer's own Python code does not count as collecting.
bool suspect_is_collecting(Suspect *suspect, const PythonLayout *layout, Sighting sighting);
