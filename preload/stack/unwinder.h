// Walks the calling thread's native stack with libunwind. The caller allows one thread in at a time.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "record.h"

// The frames of cuwhy itself are walked too, but not reported.
enum { MAX_WALKED_FRAMES = MAX_NATIVE_FRAMES + 16, MAX_WITNESSES = 2 * MAX_WALKED_FRAMES };

// A word of the stack that decided the walk's course: a return address or a saved frame pointer. A walk
// from the same place that would read the same values finds the same stack.
typedef struct {
  uintptr_t slot;
  uintptr_t value;
} Witness;

typedef struct {
  uintptr_t returns[MAX_NATIVE_FRAMES];  // innermost first
  uint32_t count;
  bool cut;
  bool in_signal_handler;
  Witness witnesses[MAX_WITNESSES];  // in the order in which they were read
  uint32_t witness_count;
  bool repeatable;  // false where the witnesses do not tell all, as in a signal handler
} NativeWalk;

// Returns NULL, or why native stacks cannot be recorded. Any number of threads may call it at once.
const char *unwinder_load(void);

// `base` is the frame address of a caller; witnesses begin there. Without libunwind the stack is empty.
void unwinder_walk(uintptr_t base, NativeWalk *walk);

// Call it after a library was unloaded.
void unwinder_forget_code(void);
