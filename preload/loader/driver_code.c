#include "preload/loader/driver_code.h"

#include "preload/loader/binaries.h"

enum { MAX_LIBRARIES = 16 };

static AddressRange libraries[MAX_LIBRARIES];
static _Atomic int library_count;

bool is_driver_code(const void *address) {
  for (int i = 0, count = library_count; i < count; i++) {
    if (address_in(libraries[i], (uintptr_t)address)) return true;
  }
  return false;
}

void driver_code_add(const void *address) {
  static _Atomic int claimed;
  Binary library;
  if (is_driver_code(address) || !binary_at((uintptr_t)address, &library)) return;
  int index = claimed++;
  if (index >= MAX_LIBRARIES) return;
  libraries[index] = binary_range(&library);
  library_count++;
}
