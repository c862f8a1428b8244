// Gives ids to binaries, frames and stacks, and writes the row of each that is new.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "store/store.h"

typedef struct {
  const uint32_t *ids;  // innermost first
  uint32_t count;
  bool cut;
} FrameList;

// Remembers the rows that it has written. The caller allows one thread at a time into each. They share
// nothing but the counting of ids, so a frame that two of them meet gets two rows.
typedef struct Rows Rows;

extern Rows hook_rows;
Rows *rows_create(void);  // NULL on failure; never freed

uint64_t frame_list_hash(const FrameList *frames);

uint32_t rows_binary(Rows *rows, Ring *ring, const char *path, const char *build_id);
uint32_t rows_frame_in(Rows *rows, Ring *ring, uint32_t binary_id, uintptr_t address);
uint32_t rows_python_frame(Rows *rows, Ring *ring, Value file, Value function, int line);
// Returns 0 for a stack without frames.
uint32_t rows_stack(Rows *rows, Ring *ring, const FrameList *native, const FrameList *python);

// The rest use hook_rows. This one asks the loader which binary holds the address.
uint32_t rows_native_frame(Ring *ring, uintptr_t return_address);

// After a library was unloaded, an address may mean another frame.
void rows_forget_addresses(void);
void rows_forget_all(void);
