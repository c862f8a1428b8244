// Zeroed memory straight from the kernel, for code that may run inside the program's allocator.
#pragma once

#include <stddef.h>
#include <sys/mman.h>

// Returns NULL on failure. A page costs nothing until it is touched.
static inline void *pages_map(size_t bytes) {
  void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) return NULL;
  madvise(pages, bytes, MADV_NOHUGEPAGE);
  return pages;
}

static inline void pages_unmap(void *pages, size_t bytes) {
  if (pages) munmap(pages, bytes);
}
