#include "analyzer/rules/missing_sync/access.h"

enum {
  COUNTER_BYTES = 64,  // kernels that share so little are taken to use atomics
  ROWS_COMPARED = 16,  // rows repeat, so the first few decide
};

static bool covers(const Access *range, uint64_t from, uint64_t bytes) {
  if (from >= range->address + range->bytes || from + bytes <= range->address) return false;
  if (!range->pitch || from <= range->address) return true;
  uint64_t column = (from - range->address) % range->pitch;
  return column < range->row_bytes || column + bytes > range->pitch;
}

static bool ranges_meet(const Access *a, const Access *b) {
  if (!a->pitch) return covers(b, a->address, a->bytes);
  uint64_t first = b->address > a->address ? (b->address - a->address) / a->pitch : 0;
  for (uint64_t row = first; row < first + ROWS_COMPARED && row * a->pitch < a->bytes; row++)
    if (covers(b, a->address + row * a->pitch, a->row_bytes)) return true;
  return false;
}

// A kernel that gets a buffer's start may work on any part of it, and so may leave out a part that is being
// copied: the next chunk, or a halo.
static bool may_work_elsewhere(const Access *pointer, const Access *range, const Allocation *allocation) {
  double share = (double)range->bytes / (double)allocation->bytes;
  if (range->pitch) share *= (double)range->row_bytes / range->pitch;
  return (pointer->names_part && share < 0.9) || (pointer->at_base && !allocation->is_pool && share <= 0.5);
}

static bool pointer_meets_range(const Access *pointer, const Access *range, const Allocation *allocation) {
  return (range->use == USE_WRITE || pointer->use >= USE_MAY_WRITE) && covers(range, pointer->address, 1) &&
         !may_work_elsewhere(pointer, range, allocation);
}

static bool name_different_parts(const Access *a, const Access *b) {
  if (a->indexes && b->indexes && !(a->indexes & b->indexes)) return true;
  return (a->names_part || b->names_part) && a->scalars != b->scalars;
}

static Clash pointers_clash(const Access *a, const Access *b, const Allocation *allocation) {
  Use stronger = a->use > b->use ? a->use : b->use, weaker = a->use > b->use ? b->use : a->use;
  if (a->address != b->address || name_different_parts(a, b)) return CLASH_NONE;
  if (weaker == USE_READ) return stronger >= USE_MAY_WRITE ? CLASH_SURE : CLASH_NONE;
  if (stronger != USE_WRITE || allocation->bytes <= COUNTER_BYTES) return CLASH_NONE;
  return weaker == USE_WRITE ? CLASH_TWO_WRITERS : CLASH_SURE;
}

Clash access_clash(const Access *a, const Access *b, const Allocation *allocation) {
  if (a->origin == b->origin) return CLASH_NONE;
  if (!a->bytes && !b->bytes) return pointers_clash(a, b, allocation);
  bool meet = a->bytes && b->bytes ? (a->use == USE_WRITE || b->use == USE_WRITE) && ranges_meet(a, b)
              : a->bytes           ? pointer_meets_range(b, a, allocation)
                                   : pointer_meets_range(a, b, allocation);
  return meet ? CLASH_SURE : CLASH_NONE;
}
