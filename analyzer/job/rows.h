// Small queries on a trace. One that fails, as on a damaged file, reads as having no rows.
#pragma once

#include "analyzer/trace/query.h"
#include "analyzer/trace/trace.h"

// Runs the body for each row. Leave it with `continue` only.
#define FOR_EACH_ROW(row, trace, sql) \
  for (sqlite3_stmt *row = rows_start(trace, sql); query_next(row) || (sqlite3_finalize(row), false);)

sqlite3_stmt *rows_start(Trace *trace, const char *sql);
int64_t first_number(Trace *trace, const char *sql);  // the first value, or 0
// The id of the last call that succeeded among those of some kinds, as in "'launch', 'copy'"; 0 for none.
int64_t last_success(Trace *trace, const char *kinds);

const char *column_text(sqlite3_stmt *row, int column);  // empty for NULL
// A column of nanoseconds, as seconds. Doubles cannot overflow, whatever the file holds.
double column_seconds(sqlite3_stmt *row, int column);
double trace_origin_seconds(const Trace *trace);  // the first CUDA or NVRTC call
