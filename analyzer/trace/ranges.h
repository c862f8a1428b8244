// Address ranges that are sorted once and searched often. All zeroes is an empty set.
#pragma once

#include <stdint.h>

#include "analyzer/util/memory.h"

typedef struct {
  uint64_t start;
  uint64_t end;  // just past it
  union {
    const char *name;
    size_t index;
  };
} Range;

typedef ARRAY(Range) Ranges;

void ranges_add(Ranges *ranges, Range range);
void ranges_sort(Ranges *ranges);
const Range *ranges_find(const Ranges *ranges, uint64_t address);  // NULL where none holds it
