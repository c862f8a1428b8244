#include "analyzer/job/rows.h"

sqlite3_stmt *rows_start(Trace *trace, const char *sql) { return query_prepare(trace_db(trace), sql); }

int64_t first_number(Trace *trace, const char *sql) {
  sqlite3_stmt *row = rows_start(trace, sql);
  int64_t number = query_next(row) ? sqlite3_column_int64(row, 0) : 0;
  sqlite3_finalize(row);
  return number;
}

const char *row_text(sqlite3_stmt *row, int column) {
  const char *text = query_text(row, column);
  return text ? text : "";
}

double row_seconds(sqlite3_stmt *row, int column) { return (double)sqlite3_column_int64(row, column) * 1e-9; }

double trace_origin_seconds(const Trace *trace) {
  return (double)trace_meta_int(trace, "started_ns", 0) * 1e-9;
}
