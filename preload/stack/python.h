// Reads the calling thread's Python frames straight from the interpreter's memory, with or without the GIL.
#pragma once

#include <stdint.h>

#include "preload/stack/python_layout.h"
#include "preload/stack/rows.h"

// A hash of where each frame stands; 0 where the thread has none. Any thread may call it at any time.
uint64_t python_stack_hash(void);

// Whether an interpreter has been started, even one that cannot be read.
bool python_is_running(void);
// The address of the calling thread's PyThreadState, or 0.
uintptr_t python_own_state(void);

// For reading other threads. The addresses are only to be compared and peeked at: the interpreter may go.
typedef struct {
  const PythonLayout *layout;
  uintptr_t code_type, string_type, list_type, runtime;
} Interpreter;

// These call nothing of the interpreter's. The first is false where none can be read.
bool python_describe(Interpreter *interpreter);
uint32_t python_code_lifetime(uintptr_t code);  // changes when the code object at this address is freed

// The caller allows one thread at a time into the functions below.

// Looks for an interpreter unless one is known, and records its version.
void python_find(Ring *ring);
// The list lasts until the next call.
FrameList python_frames(Ring *ring);
void python_forget_if_unloaded(void);
void python_after_fork_in_child(void);
