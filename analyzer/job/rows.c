#include "analyzer/job/rows.h"

#include "analyzer/util/memory.h"

sqlite3_stmt *rows_start(Trace *trace, const char *sql) { return query_prepare(trace_db(trace), sql); }

int64_t first_number(Trace *trace, const char *sql) {
  sqlite3_stmt *row = rows_start(trace, sql);
  int64_t number = query_next(row) ? sqlite3_column_int64(row, 0) : 0;
  sqlite3_finalize(row);
  return number;
}

int64_t last_success(Trace *trace, const char *kinds) {
  char *sql = format_text(
      "SELECT id FROM main.call_log WHERE result = 0 AND api_id IN (SELECT id FROM apis WHERE kind IN (%s))"
      " ORDER BY id DESC LIMIT 1",
      kinds);
  int64_t id = first_number(trace, sql);
  free(sql);
  return id;
}

const char *column_text(sqlite3_stmt *row, int column) {
  const char *text = query_text(row, column);
  return text ? text : "";
}

double column_seconds(sqlite3_stmt *row, int column) {
  return (double)sqlite3_column_int64(row, column) * 1e-9;
}

double trace_origin_seconds(const Trace *trace) {
  return (double)trace_meta_int(trace, "started_ns", 0) * 1e-9;
}
