#include <string.h>

#include "analyzer/trace/internal.h"
#include "analyzer/trace/query.h"

// A frame id leads to a run of frames: its position, and in the low bits its length.
enum { RUN_BITS = 6, MAX_RUN = (1 << RUN_BITS) - 1 };

static const char *column_name(Trace *trace, sqlite3_stmt *row, int column) {
  const char *text = query_text(row, column);
  return text && *text ? strings_add(&trace->strings, text) : NULL;
}

static Frame read_frame(Trace *trace, sqlite3_stmt *row) {
  int64_t line = sqlite3_column_int64(row, 3);
  Frame frame = {.function = column_name(trace, row, 1),
                 .file = column_name(trace, row, 2),
                 .line = line > 0 && line <= INT32_MAX ? (uint32_t)line : 0,
                 .binary = column_name(trace, row, 4),
                 .address = (uint64_t)sqlite3_column_int64(row, 5),
                 .python = sqlite3_column_int(row, 6)};
  frame_identify(&frame, trace->own_packages.items, trace->own_packages.count);
  return frame;
}

static void load_frames(Trace *trace) {
  Stacks *stacks = &trace->stacks;
  sqlite3_stmt *rows = query_prepare(trace->db,
                                     "SELECT f.id, coalesce(y.function, f.function), coalesce(y.file, "
                                     "f.file), coalesce(y.line, f.line), b.path, "
                                     "f.address, f.binary_id IS NULL AND f.file IS NOT NULL FROM frames f "
                                     "LEFT JOIN frame_symbols y ON y.frame_id = f.id LEFT JOIN binaries b ON "
                                     "b.id = f.binary_id ORDER BY f.id, y.depth");
  while (query_next(rows)) {
    int64_t *run = map_slot(&stacks->frame_runs, (uint64_t)sqlite3_column_int64(rows, 0));
    if (!*run) *run = (int64_t)stacks->frames.count << RUN_BITS;
    if ((*run & MAX_RUN) < MAX_RUN)
      ++*run;
    else
      stacks->frames.count--;  // the outermost function is the one to keep
    ARRAY_PUSH(stacks->frames, read_frame(trace, rows));
  }
  sqlite3_finalize(rows);
}

Stacks *stacks_of(Trace *trace) {
  Stacks *stacks = &trace->stacks;
  if (stacks->scratch) return stacks;
  stacks->scratch = allocate(MAX_STACK_FRAMES, sizeof(Frame));
  stacks->stack_query = query_prepare(trace->db, "SELECT native, python FROM stacks WHERE id = ?");
  load_frames(trace);
  sqlite3_stmt *names = query_prepare(trace->db, "SELECT name FROM kernel_functions WHERE name IS NOT NULL");
  while (query_next(names)) kernel_names_add(&stacks->kernels, query_text(names, 0));
  sqlite3_finalize(names);
  return stacks;
}

void stacks_free(Stacks *stacks) {
  sqlite3_finalize(stacks->stack_query);
  free(stacks->frames.items);
  free(stacks->scratch);
  for (size_t i = 0; i < stacks->sites.count; i++) free(stacks->sites.items[i]);
  free(stacks->sites.items);
  map_free(&stacks->frame_runs);
  map_free(&stacks->resolved_by_id);
  free(stacks->resolved.items);
  map_free(&stacks->site_ids);
  map_free(&stacks->helpers);
  map_free(&stacks->of_host_time);
  free(stacks->paths.items);
  kernel_names_free(&stacks->kernels);
}

static const Frame *find_run(const Stacks *stacks, uint64_t frame_id, size_t *length) {
  const int64_t *run = map_find(&stacks->frame_runs, frame_id);
  *length = run ? (size_t)(*run & MAX_RUN) : 0;
  return run ? &stacks->frames.items[*run >> RUN_BITS] : NULL;
}

// Adds the frames of a JSON array of ids to the first `count` of the scratch stack.
static size_t append_frames(Stacks *stacks, const char *ids, size_t count, size_t limit) {
  while (ids && *(ids += strcspn(ids, "0123456789"))) {
    char *end = NULL;
    size_t length = 0;
    const Frame *run = find_run(stacks, strtoull(ids, &end, 10), &length);
    for (size_t i = 0; i < length && count < limit; i++) stacks->scratch[count++] = run[i];
    ids = end;
  }
  return count;
}

size_t stacks_load(Stacks *stacks, uint32_t stack_id) {
  size_t count = 0;
  sqlite3_bind_int64(stacks->stack_query, 1, stack_id);
  if (query_next(stacks->stack_query)) {
    count =
        append_frames(stacks, query_text(stacks->stack_query, 0), 0, MAX_STACK_FRAMES - MAX_PYTHON_FRAMES);
    count = append_frames(stacks, query_text(stacks->stack_query, 1), count, MAX_STACK_FRAMES);
  }
  sqlite3_reset(stacks->stack_query);
  origins_refine(stacks->scratch, count, &stacks->kernels);
  return count;
}

size_t trace_stack(Trace *trace, uint32_t stack_id, Frame *frames, size_t capacity) {
  Stacks *stacks = stacks_of(trace);
  size_t count = stacks_load(stacks, stack_id);
  if (count > capacity) count = capacity;
  if (count) memcpy(frames, stacks->scratch, count * sizeof(Frame));
  return count;
}

bool trace_frame(Trace *trace, uint32_t frame_id, Frame *frame) {
  size_t length = 0;
  const Frame *run = find_run(stacks_of(trace), frame_id, &length);
  if (run) *frame = run[length - 1];
  return run != NULL;
}
