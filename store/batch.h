// Collects rows of one table and inserts many with each statement, which costs far less than one by one.
// Functions return SQLite's result codes.
#pragma once

#include <sqlite3.h>

#include "record.h"

enum { BATCH_ROWS = 32, BATCH_MAX_COLUMNS = 15 };

typedef struct {
  sqlite3_stmt *many;
  sqlite3_stmt *one;
  int columns;
  int rows;
  Value values[BATCH_ROWS * BATCH_MAX_COLUMNS];
} Batch;

// Prepares `head VALUES (?, ...), ... tail`.
int prepare_insert(sqlite3 *db, const char *head, const char *tail, int columns, int rows,
                   sqlite3_stmt **statement);
int run_with_values(sqlite3_stmt *statement, const Value *values, int count);

int batch_prepare(Batch *batch, sqlite3 *db, const char *head, const char *tail, int columns);
// The bytes of a value must last until its row is inserted, which is when `rows` returns to 0.
int batch_add(Batch *batch, const Value *row);
int batch_flush(Batch *batch);
void batch_finalize(Batch *batch);
