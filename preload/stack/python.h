// Reads the calling thread's Python frames straight from the interpreter's memory, with or without the GIL.
#pragma once

#include <stdint.h>

#include "preload/stack/rows.h"

// A hash of where each frame stands; 0 where the thread has none. Any thread may call it at any time.
uint64_t python_stack_hash(void);

// The caller allows one thread at a time into the functions below.

// Looks for an interpreter unless one is known, and records its version.
void python_find(Ring *ring);
// The list lasts until the next call.
FrameList python_frames(Ring *ring);
void python_forget_if_unloaded(void);
void python_after_fork_in_child(void);
