#include <inttypes.h>
#include <string.h>

#include "analyzer/trace/internal.h"
#include "analyzer/trace/query.h"
#include "analyzer/trace/symbols.h"
#include "analyzer/util/progress.h"
#include "analyzer/util/text.h"

static void bind_place(sqlite3_stmt *insert, const char *function, const char *file, uint32_t line) {
  sqlite3_bind_text(insert, 1, function, -1, SQLITE_TRANSIENT);
  sqlite3_bind_text(insert, 2, file, -1, SQLITE_STATIC);
  if (line)
    sqlite3_bind_int64(insert, 3, line);
  else
    sqlite3_bind_null(insert, 3);
}

static bool insert_symbols(sqlite3_stmt *insert, int64_t frame_id, const Symbol *symbols, size_t count) {
  sqlite3_bind_int64(insert, 4, frame_id);
  for (size_t depth = 0; depth < count; depth++) {
    bind_place(insert, symbols[depth].function, symbols[depth].file, symbols[depth].line);
    sqlite3_bind_int64(insert, 5, (int64_t)depth);
    if (!query_apply(insert)) return false;
  }
  return true;
}

// Seconds since 1970, or 0 where the trace does not tell.
static double recording_end(const Trace *trace) {
  double offset = (double)trace_meta_int(trace, "realtime_offset_ns", 0);
  double end = (double)trace_meta_int(trace, "ended_ns", 0);
  return offset > 0 && end > 0 ? (offset + end) * 1e-9 : 0;
}

bool annotate_symbols(Trace *trace) {
  sqlite3_stmt *frames = query_prepare(
      trace->db,
      "SELECT f.id, f.address, b.path, b.build_id FROM frames f CROSS JOIN binaries b ON b.id = f.binary_id "
      "WHERE b.path IS NOT NULL");
  sqlite3_stmt *insert = query_prepare(
      trace->db, "REPLACE INTO frame_symbols (function, file, line, frame_id, depth) VALUES (?, ?, ?, ?, ?)");
  BinaryIdentity binary = {.used_until = recording_end(trace)};
  bool stored = frames && insert;
  while (stored && query_next(frames)) {
    progress_update("Reading symbols", 0, 0);
    binary.path = query_text(frames, 2);
    binary.build_id = query_text(frames, 3);
    Symbol symbols[MAX_INLINE_DEPTH];
    // A return address may already belong to the next line.
    size_t count = symbols_at(&binary, (uint64_t)sqlite3_column_int64(frames, 1) - 1, symbols);
    stored = insert_symbols(insert, sqlite3_column_int64(frames, 0), symbols, count);
  }
  sqlite3_finalize(insert);
  return sqlite3_finalize(frames) == SQLITE_OK && stored;
}

typedef struct {
  uint32_t stack_id;
  uint32_t site;
} Blame;

static bool stack_has(Trace *trace, uint32_t stack_id, bool (*fits)(const Frame *)) {
  size_t count = 0;
  const Frame *frames = stacks_read(trace, stack_id, &count);
  for (size_t i = 0; i < count; i++)
    if (fits(&frames[i])) return true;
  return false;
}

static bool starts_backward_pass(const Frame *frame) {
  return frame->python && frame->file && frame->function &&
         ends_with(frame->file, "/torch/autograd/__init__.py") &&
         (!strcmp(frame->function, "backward") || !strcmp(frame->function, "grad"));
}

// torch.compile calls grad too, as it traces the forward pass.
static bool traces_model(const Frame *frame) {
  return frame->python && frame->file && strstr(frame->file, "/torch/_functorch/");
}

static bool runs_backward_pass(const Frame *frame) {
  return frame->function && starts_with(frame->function, "torch::autograd::Engine::");
}

// PyTorch runs backward passes on a thread of its own. A stack cannot tell which line waits for it, so
// that line is known here only where the program has a single one.
static void blame_backward_passes(Trace *trace, Blame *blames, size_t count) {
  bool any_foreign = false;
  for (size_t i = 0; i < count; i++) any_foreign |= trace_stack_is_foreign(trace, blames[i].stack_id);
  uint32_t waiting = 0;
  for (size_t i = 0; any_foreign && i < count; i++) {
    if (blames[i].site == waiting || !stack_has(trace, blames[i].stack_id, starts_backward_pass)) continue;
    if (stack_has(trace, blames[i].stack_id, traces_model) ||
        trace_stack_is_foreign(trace, blames[i].stack_id))
      continue;
    if (waiting) return;
    waiting = blames[i].site;
  }
  for (size_t i = 0; waiting && i < count; i++)
    if (trace_stack_is_foreign(trace, blames[i].stack_id) &&
        stack_has(trace, blames[i].stack_id, runs_backward_pass))
      blames[i].site = waiting;
}

// Without a line, the offset keeps a function's call sites apart.
static char *describe_function(const Frame *frame) {
  if (frame->line || frame->python) return frame->function ? format_text("%s", frame->function) : NULL;
  return format_text("%s%sat %s+0x%" PRIx64, frame->function ? frame->function : "",
                     frame->function ? " " : "", frame->binary ? path_name(frame->binary) : "?",
                     frame->address);
}

static bool insert_blames(Trace *trace, const Blame *blames, size_t count) {
  sqlite3_stmt *insert = query_prepare(
      trace->db, "REPLACE INTO stack_blame (function, file, line, stack_id) VALUES (?, ?, ?, ?)");
  bool stored = insert != NULL;
  for (size_t i = 0; stored && i < count; i++) {
    const Frame *frame = trace_site_frame(trace, blames[i].site);
    char *function = describe_function(frame);
    bind_place(insert, function, frame->file, frame->line);
    free(function);
    sqlite3_bind_int64(insert, 4, blames[i].stack_id);
    stored = query_apply(insert);
  }
  sqlite3_finalize(insert);
  return stored;
}

bool annotate_blame(Trace *trace) {
  ARRAY(Blame) blames = {0};
  sqlite3_stmt *stacks = query_prepare(trace->db, "SELECT id FROM stacks WHERE id BETWEEN 1 AND 4294967295");
  while (query_next(stacks)) {
    uint32_t stack_id = (uint32_t)sqlite3_column_int64(stacks, 0);
    uint32_t site = trace_site(trace, stack_id);
    if (site) ARRAY_PUSH(blames, (Blame){stack_id, site});
  }
  bool read = sqlite3_finalize(stacks) == SQLITE_OK;
  blame_backward_passes(trace, blames.items, blames.count);
  bool stored = read && insert_blames(trace, blames.items, blames.count);
  free(blames.items);
  return stored;
}
