// Reads the tables that only one rule needs. A query that fails just has no rows.
#pragma once

#include "analyzer/model/model.h"
#include "analyzer/trace/query.h"

static inline sqlite3_stmt *lookup_prepare(const Model *model, const char *sql) {
  return query_prepare(trace_db(model->trace), sql);
}

// Runs the query again with `key` as its parameter. Returns whether it has a first row.
static inline bool lookup_find(sqlite3_stmt *query, int64_t key) {
  if (!query) return false;
  sqlite3_reset(query);
  sqlite3_bind_int64(query, 1, key);
  return query_next(query);
}

// Empty for NULL. It holds until the next row.
static inline const char *lookup_text(sqlite3_stmt *query, int column) {
  const char *text = query_text(query, column);
  return text ? text : "";
}

// The body runs once for each row, and must not leave the loop.
#define FOR_EACH_ROW(row, model, sql) \
  for (sqlite3_stmt *row = lookup_prepare(model, sql); query_next(row) || (sqlite3_finalize(row), false);)
