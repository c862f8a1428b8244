#include "analyzer/trace/ranges.h"

// A linker moves the debug info of a function that it dropped to address 0.
void ranges_add(Ranges *ranges, Range range) {
  if (range.start && range.start < range.end) ARRAY_PUSH(*ranges, range);
}

// Aliases share a start. Their order is fixed, so that the same one is found on every machine.
static int by_start(const void *first, const void *second) {
  const Range *a = first;
  const Range *b = second;
  return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->index, a->index);
}

void ranges_sort(Ranges *ranges) { ARRAY_SORT(*ranges, by_start); }

const Range *ranges_find(const Ranges *ranges, uint64_t address) {
  size_t low = 0;
  size_t high = ranges->count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (ranges->items[middle].start <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low && address < ranges->items[low - 1].end ? &ranges->items[low - 1] : NULL;
}
