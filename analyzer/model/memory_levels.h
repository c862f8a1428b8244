// How full a device was, beyond this process's own allocations.
#pragma once

#include "analyzer/model/holdings.h"

// In bytes; -1 where the trace does not tell.
typedef struct {
  int64_t elsewhere;   // other processes' memory, and this one's context and code
  int64_t live, pool;  // PyTorch's tensors, and the pool that they are cut from
} MemoryLevel;

// The last that was seen before the next call after `call`. `holdings` are the driver's.
MemoryLevel memory_level_at(const Model *model, const Holdings *holdings, uint32_t device, uint32_t call);
// The same, but with the most that the tensors and the pool took at any time.
MemoryLevel memory_level_at_most(const Model *model, const Holdings *holdings, uint32_t device,
                                 uint32_t call);

// An allocator creates all the pieces of a block before it maps any. These are the bytes of the pieces that
// the thread has just created, up to `call`.
uint64_t memory_not_yet_mapped(const Model *model, uint32_t call);
