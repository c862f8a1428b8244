// For the parts of the model that are read only when asked for. A query that fails just has no rows.
#pragma once

#include "analyzer/model/model.h"
#include "analyzer/trace/query.h"

// Empty for NULL. It holds until the next row.
static inline const char *lookup_text(sqlite3_stmt *query, int column) {
  const char *text = query_text(query, column);
  return text ? text : "";
}

// The body runs once for each row, and must not leave the loop.
#define FOR_EACH_ROW(row, model, sql)                                    \
  for (sqlite3_stmt *row = query_prepare(trace_db((model)->trace), sql); \
       query_next(row) || (sqlite3_finalize(row), false);)
