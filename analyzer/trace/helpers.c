// Finds the thin helpers of a compiled program, such as an error check or an allocator. They stand to their
// callers as a library does. Only the shape of the stacks tells them, never a name.
#include "analyzer/software/platform.h"
#include "analyzer/trace/internal.h"
#include "analyzer/trace/query.h"
#include "analyzer/util/hash.h"

enum { MOST_LINES = 2, LEAST_CALLERS = 3, LEAST_CALLING_LINES = 6 };

typedef struct {
  Map seen;
  Map lines, calling_lines, callers;  // counts, by function
  Map excluded;
} Census;

// Equal names have equal pointers.
static uint64_t function_key(const Frame *frame) {
  return hash_mix((uintptr_t)frame->function, (uintptr_t)frame->file);
}

size_t users_caller(const Frame *frames, size_t count, size_t callee) {
  size_t at = callee + 1;
  while (at < count && (frames[at].origin != ORIGIN_USER || !frames[at].file)) at++;
  return at;
}

static void count_new(Census *census, Map *counts, uint64_t function, uint64_t what) {
  if (!(*map_slot(&census->seen, hash_mix(hash_mix(function, what), (uintptr_t)counts)))++)
    ++*map_slot(counts, function);
}

static void count_stack(Census *census, const Frame *frames, size_t count) {
  bool foreign = true;
  size_t blamed = count ? blame_frame(frames, count, &foreign) : 0;
  size_t caller = users_caller(frames, count, blamed);
  if (foreign || !frames[blamed].file || caller >= count) return;
  uint64_t function = function_key(&frames[blamed]);
  if (launches_own_kernel(frames, blamed)) map_slot(&census->excluded, function);
  map_slot(&census->excluded, function_key(&frames[caller]));
  count_new(census, &census->lines, function, frames[blamed].line);
  count_new(census, &census->callers, function, function_key(&frames[caller]));
  count_new(census, &census->calling_lines, function,
            hash_mix(function_key(&frames[caller]), frames[caller].line));
}

static void find_helpers(Trace *trace, Stacks *stacks) {
  Census census = {0};
  sqlite3_stmt *rows = query_prepare(trace->db,
                                     "SELECT id, id IN (SELECT stack_id FROM host_samples UNION SELECT "
                                     "stack_id FROM waits) FROM stacks WHERE python IS NULL");
  while (query_next(rows)) {
    uint32_t stack = (uint32_t)sqlite3_column_int64(rows, 0);
    if (sqlite3_column_int(rows, 1))
      map_slot(&stacks->of_host_time, stack);
    else
      count_stack(&census, stacks->scratch, stacks_load(stacks, stack));
  }
  sqlite3_finalize(rows);
  for (size_t i = 0; i < census.lines.capacity; i++) {
    const MapEntry *entry = &census.lines.entries[i];
    if (entry->used && entry->value <= MOST_LINES && !map_find(&census.excluded, entry->key) &&
        (*map_slot(&census.callers, entry->key) >= LEAST_CALLERS ||
         *map_slot(&census.calling_lines, entry->key) >= LEAST_CALLING_LINES))
      map_slot(&stacks->helpers, entry->key);
  }
  Map *maps[] = {&census.seen, &census.lines, &census.calling_lines, &census.callers, &census.excluded};
  for (size_t i = 0; i < COUNT_OF(maps); i++) map_free(maps[i]);
}

void helpers_find(Trace *trace) {
  Stacks *stacks = stacks_of(trace);
  if (!stacks->helpers_found) find_helpers(trace, stacks);
  stacks->helpers_found = true;
}

// Host time in a header's function, such as a sleep or a clock, is told best by the line that calls it.
bool is_thin_helper(const Stacks *stacks, uint32_t stack_id, const Frame *frame) {
  if (frame->python) return false;
  return map_find(&stacks->helpers, function_key(frame)) ||
         (map_find(&stacks->of_host_time, stack_id) && matches_any(frame->file, PLATFORM.headers));
}
