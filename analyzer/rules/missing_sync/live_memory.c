#include "analyzer/rules/missing_sync/live_memory.h"

#include <search.h>

enum { RECENT_BITS = 19 };

// Allocations that overlap compare as equal.
static int by_extent(const void *left, const void *right) {
  const Allocation *a = left, *b = right;
  if (a->address < b->address) return b->address - a->address >= a->bytes ? -1 : 0;
  return a->address - b->address >= b->bytes;
}

static Allocation *find_overlap(const LiveMemory *memory, uint64_t address, uint64_t bytes) {
  Allocation key = {.address = address, .bytes = bytes};
  Allocation **node = tfind(&key, &memory->tree, by_extent);
  return node ? *node : NULL;
}

// Its struct is kept for a later allocation, since `recent` may still point to it.
void live_memory_remove(LiveMemory *memory, Allocation *allocation) {
  tdelete(allocation, &memory->tree, by_extent);
  free(allocation->pending.items);
  *allocation = (Allocation){0};
  ARRAY_PUSH(memory->spare, allocation);
}

Allocation *live_memory_add(LiveMemory *memory, uint64_t address, uint64_t bytes) {
  for (Allocation *old; (old = find_overlap(memory, address, bytes));) live_memory_remove(memory, old);
  if (!memory->spare.count) {
    ARRAY_PUSH(memory->owned, allocate(1, sizeof(Allocation)));
    ARRAY_PUSH(memory->spare, memory->owned.items[memory->owned.count - 1]);
  }
  Allocation *allocation = memory->spare.items[--memory->spare.count];
  *allocation = (Allocation){.address = address, .bytes = bytes};
  tsearch(allocation, &memory->tree, by_extent);
  return allocation;
}

Allocation *live_memory_find(LiveMemory *memory, uint64_t address) {
  if (!memory->recent) memory->recent = allocate(1 << RECENT_BITS, sizeof *memory->recent);
  Allocation **recent = &memory->recent[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - RECENT_BITS)];
  if (!*recent || address - (*recent)->address >= (*recent)->bytes)
    *recent = find_overlap(memory, address, 1);
  return *recent;
}

static void keep(void *allocation) { (void)allocation; }

void live_memory_free(LiveMemory *memory) {
  tdestroy(memory->tree, keep);
  for (size_t i = 0; i < memory->owned.count; i++) {
    free(memory->owned.items[i]->pending.items);
    free(memory->owned.items[i]);
  }
  free(memory->owned.items);
  free(memory->spare.items);
  free(memory->recent);
}
