#include "analyzer/trace/reports/scope.h"

#include "analyzer/trace/query.h"
#include "analyzer/trace/ranges.h"
#include "analyzer/util/strings.h"

const char scope_query[] =
    "SELECT process, start_ns, end_ns FROM ranges WHERE name = ? ORDER BY process, start_ns";

struct Scope {
  Strings processes;
  Map positions;        // by the address of a process's name: its position in `spans`, from 1
  ARRAY(Ranges) spans;  // sorted, and with overlaps joined
};

static void in_range(sqlite3_context *context, int count, sqlite3_value **values) {
  (void)count;
  Scope *scope = sqlite3_user_data(context);
  bool inside = !scope->spans.count;
  if (!inside) {
    const char *process = strings_add(&scope->processes, (const char *)sqlite3_value_text(values[0]));
    const int64_t *position = map_find(&scope->positions, (uintptr_t)process);
    inside =
        position && ranges_find(&scope->spans.items[*position - 1], (uint64_t)sqlite3_value_int64(values[1]));
  }
  sqlite3_result_int(context, inside);
}

static void scope_free(void *pointer) {
  Scope *scope = pointer;
  for (size_t i = 0; i < scope->spans.count; i++) free(scope->spans.items[i].items);
  free(scope->spans.items);
  map_free(&scope->positions);
  strings_free(&scope->processes);
  free(scope);
}

Scope *scope_install(sqlite3 *db) {
  Scope *scope = allocate(1, sizeof *scope);
  sqlite3_create_function_v2(db, "in_range", 2, SQLITE_UTF8, scope, in_range, NULL, NULL, scope_free);
  return scope;
}

static void add_span(Scope *scope, const char *process, Range span) {
  int64_t *position = map_slot(&scope->positions, (uintptr_t)strings_add(&scope->processes, process));
  if (!*position) {
    ARRAY_PUSH(scope->spans, (Ranges){0});
    *position = (int64_t)scope->spans.count;
  }
  Ranges *spans = &scope->spans.items[*position - 1];
  if (!spans->count || span.start > spans->items[spans->count - 1].end) {
    ARRAY_PUSH(*spans, span);
    return;
  }
  Range *last = &spans->items[spans->count - 1];
  if (span.end > last->end) last->end = span.end;
}

bool scope_narrow(Scope *scope, sqlite3 *db, const char *range, Error *error) {
  sqlite3_stmt *rows = query_prepare(db, scope_query);
  sqlite3_bind_text(rows, 1, range, -1, SQLITE_STATIC);
  while (query_next(rows))
    add_span(scope, query_text(rows, 0),
             (Range){.start = (uint64_t)sqlite3_column_int64(rows, 1),
                     .end = (uint64_t)sqlite3_column_int64(rows, 2)});
  sqlite3_finalize(rows);
  return scope->spans.count ||
         fail(error, "the trace has no NVTX range named '%s'; `cuwhy stats ranges` lists them", range);
}
