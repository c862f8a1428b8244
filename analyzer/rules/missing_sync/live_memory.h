// The allocations that exist at one point of a pass over the calls.
#pragma once

#include "analyzer/rules/missing_sync/access.h"

// All zeroes is an empty one.
typedef struct {
  void *tree;
  ARRAY(Allocation *) owned;
  ARRAY(Allocation *) spare;
  Allocation **recent;  // by a hash of an address that was looked up
  uint32_t seen_from;   // the first call since the recording's last pause
} LiveMemory;

// Takes the place of any allocation that it overlaps. `bytes` is not 0, and the end does not wrap.
Allocation *live_memory_add(LiveMemory *memory, uint64_t address, uint64_t bytes);
void live_memory_remove(LiveMemory *memory, Allocation *allocation);
Allocation *live_memory_find(LiveMemory *memory, uint64_t address);  // NULL where none holds the address
void live_memory_free(LiveMemory *memory);
