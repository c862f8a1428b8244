#include <inttypes.h>

#include "analyzer/trace/foreign.h"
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

// Without a line, the offset keeps a function's call sites apart.
static char *describe_function(const Frame *frame) {
  if (frame->line || frame->python) return frame->function ? format_text("%s", frame->function) : NULL;
  return format_text("%s%sat %s+0x%" PRIx64, frame->function ? frame->function : "",
                     frame->function ? " " : "", frame->binary ? path_name(frame->binary) : "?",
                     frame->address);
}

static bool insert_blame(sqlite3_stmt *insert, Trace *trace, uint32_t stack_id, uint32_t site) {
  const Frame *frame = trace_site_frame(trace, site);
  char *function = describe_function(frame);
  bind_place(insert, function, frame->file, frame->line);
  free(function);
  sqlite3_bind_int64(insert, 4, stack_id);
  return query_apply(insert);
}

static bool blame_stacks(Trace *trace, sqlite3_stmt *insert, bool *any_foreign) {
  sqlite3_stmt *stacks = query_prepare(trace->db, "SELECT id FROM stacks WHERE id BETWEEN 1 AND 4294967295");
  bool stored = true;
  while (stored && query_next(stacks)) {
    uint32_t stack_id = (uint32_t)sqlite3_column_int64(stacks, 0);
    uint32_t site = trace_site(trace, stack_id);
    if (!site) continue;
    stored = insert_blame(insert, trace, stack_id, site);
    *any_foreign |= trace_stack_is_foreign(trace, stack_id);
  }
  return sqlite3_finalize(stacks) == SQLITE_OK && stored;
}

// A foreign stack takes the line of its first call, so that only calls that differ need a row.
static bool blame_calls(Trace *trace, sqlite3_stmt *insert_stack) {
  sqlite3_stmt *calls =
      query_prepare(trace->db, "SELECT id, thread_id, start_ns, stack_id FROM call_log ORDER BY id");
  sqlite3_stmt *insert_call = query_prepare(trace->db, "REPLACE INTO call_blame VALUES (?, ?)");
  ForeignCalls *foreign = foreign_calls_open(trace);
  Map first_sites = {0};
  bool stored = true;
  while (stored && query_next(calls)) {
    uint32_t stack_id = (uint32_t)sqlite3_column_int64(calls, 3);
    uint32_t blamed = foreign_calls_blame(foreign, (uint32_t)sqlite3_column_int64(calls, 1),
                                          sqlite3_column_int64(calls, 2), stack_id);
    if (blamed == stack_id) continue;
    uint32_t site = trace_site(trace, blamed);
    int64_t *first_site = map_slot(&first_sites, stack_id);
    if (!*first_site) {
      *first_site = site;
      stored = insert_blame(insert_stack, trace, stack_id, site);
    } else if (*first_site != site) {
      sqlite3_bind_int64(insert_call, 1, sqlite3_column_int64(calls, 0));
      sqlite3_bind_int64(insert_call, 2, blamed);
      stored = query_apply(insert_call);
    }
  }
  map_free(&first_sites);
  foreign_calls_close(foreign);
  sqlite3_finalize(insert_call);
  return sqlite3_finalize(calls) == SQLITE_OK && stored;
}

bool annotate_blame(Trace *trace) {
  sqlite3_stmt *insert = query_prepare(
      trace->db, "REPLACE INTO stack_blame (function, file, line, stack_id) VALUES (?, ?, ?, ?)");
  bool any_foreign = false;
  bool stored =
      insert && blame_stacks(trace, insert, &any_foreign) && (!any_foreign || blame_calls(trace, insert));
  sqlite3_finalize(insert);
  return stored;
}
