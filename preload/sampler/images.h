// The loaded binaries, found as a debugger finds them. The loader's own functions take a lock that the hooks
// need too, and what they return can be unloaded at any moment.
#pragma once

#include "preload/loader/binaries.h"
#include "preload/sampler/output.h"

typedef struct {
  AddressRange range;
  uintptr_t bias;
  uintptr_t frame_index;  // its .eh_frame_hdr, or 0
  uintptr_t name, segments;
  int segment_count;
  uint32_t binary_id;  // 0 until it has a row
} Image;

// NULL for an address that is in none. The image lasts until the next call.
Image *image_at(uintptr_t address);

// The id of its row in `binaries`, or 0 where it has gone.
uint32_t image_binary_id(const Output *output, Image *image);

void images_forget(void);
