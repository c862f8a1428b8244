// A caching allocator that reports its blocks as PyTorch's does.
#include <cuda.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))

typedef struct {
  int8_t type, index;
} Device;

static struct {
  CUdeviceptr address;
  size_t bytes;
  int is_live;
} blocks[1000];
static size_t live, pool;
EXPORT int64_t reported_bytes;

EXPORT void report(void *address, int64_t bytes, size_t live_bytes, size_t pool_bytes,
                   Device device) __asm__("_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE");
void report(void *address, int64_t bytes, size_t live_bytes, size_t pool_bytes, Device device) {
  if (address && live_bytes == live && pool_bytes == pool && device.type == 1) reported_bytes += bytes;
}

// The block's number, or -1.
EXPORT int tensor_new(size_t bytes) {
  int i = 0;
  while (blocks[i].bytes && (blocks[i].is_live || blocks[i].bytes != bytes)) i++;
  if (!blocks[i].bytes) {
    if (cuMemAlloc(&blocks[i].address, bytes)) return -1;
    pool += blocks[i].bytes = bytes;
  }
  blocks[i].is_live = 1;
  report((void *)blocks[i].address, (int64_t)bytes, live += bytes, pool, (Device){1, 0});
  return i;
}

EXPORT void tensor_free(int i) {
  blocks[i].is_live = 0;
  report((void *)blocks[i].address, -(int64_t)blocks[i].bytes, live -= blocks[i].bytes, pool, (Device){1, 0});
}
