// Tells what a module's image is: PTX, machine code, or a fat binary that holds several of them.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
  const char *kind;  // ptx, cubin, fatbin or unknown
  size_t bytes;
  uint64_t hash;
  uint64_t skeleton_hash;  // for PTX
  char architectures[256];
} Image;

// Reads at most `limit` bytes. The driver's loaders take no size, so for them it is SIZE_MAX, and the image
// must be one that the driver has accepted.
Image image_describe(const void *data, size_t limit);
