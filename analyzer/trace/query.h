// Shorthands for SQLite. A statement that could not be prepared is NULL, and has no rows.
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stddef.h>

static inline sqlite3_stmt *query_prepare(sqlite3 *db, const char *sql) {
  sqlite3_stmt *statement = NULL;
  sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
  return statement;
}

static inline bool query_next(sqlite3_stmt *statement) {
  return statement && sqlite3_step(statement) == SQLITE_ROW;
}

static inline const char *query_text(sqlite3_stmt *statement, int column) {
  return (const char *)sqlite3_column_text(statement, column);
}

static inline bool query_run(sqlite3 *db, const char *sql) {
  return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

// Runs a statement that returns no rows, and readies it for the next run.
static inline bool query_apply(sqlite3_stmt *statement) {
  bool done = statement && sqlite3_step(statement) == SQLITE_DONE;
  sqlite3_reset(statement);
  return done;
}
