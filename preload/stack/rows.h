// Gives ids to binaries, frames and stacks, and writes the row of each that is new. The caller allows one
// thread in at a time.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "store/store.h"

typedef struct {
  const uint32_t *ids;  // innermost first
  uint32_t count;
  bool cut;
} FrameList;

uint64_t frame_list_hash(const FrameList *frames);

uint32_t rows_native_frame(Ring *ring, uintptr_t return_address);
uint32_t rows_python_frame(Ring *ring, Value file, Value function, int line);
// Returns 0 for a stack without frames.
uint32_t rows_stack(Ring *ring, const FrameList *native, const FrameList *python);

// After a library was unloaded, an address may mean another frame.
void rows_forget_addresses(void);
void rows_forget_all(void);
