// What kind of memory an address is in.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "call_kind.h"
#include "processor.h"

// One bit for each 16 MiB of the address space in which CUDA memory has ever been. Only the few pages
// with bits set take up memory.
enum { GRANULE_BITS = 24 };
extern _Atomic uint64_t cuda_granules[(UINT64_C(1) << (ADDRESS_BITS - GRANULE_BITS)) / 64];

void address_note_allocation(uint64_t address, uint64_t bytes);

// Cheap, and never false for a pointer into a recorded allocation.
static inline bool address_may_be_cuda(uint64_t value) {
  uint64_t granule = value >> GRANULE_BITS;
  return !(value >> ADDRESS_BITS) &&
         atomic_load_explicit(&cuda_granules[granule / 64], memory_order_relaxed) >> granule % 64 & 1;
}

// These ask the driver.
MemoryKind address_kind(uint64_t address);
int address_device(uint64_t address);  // negative where it is on none
