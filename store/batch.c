#include "store/batch.h"

#include <string.h>

int prepare_insert(sqlite3 *db, const char *head, const char *tail, int columns, int rows,
                   sqlite3_stmt **statement) {
  sqlite3_str *text = sqlite3_str_new(db);
  sqlite3_str_appendf(text, "%s VALUES ", head);
  for (int row = 0; row < rows; row++) {
    sqlite3_str_appendall(text, row ? ",(?" : "(?");
    for (int column = 1; column < columns; column++) sqlite3_str_appendall(text, ",?");
    sqlite3_str_appendall(text, ")");
  }
  sqlite3_str_appendf(text, " %s", tail);
  char *sql = sqlite3_str_finish(text);
  if (!sql) return SQLITE_NOMEM;
  int result = sqlite3_prepare_v3(db, sql, -1, SQLITE_PREPARE_PERSISTENT, statement, NULL);
  sqlite3_free(sql);
  return result;
}

static int bind_value(sqlite3_stmt *statement, int index, const Value *value) {
  switch (value->type) {
    case VALUE_INT:
      return sqlite3_bind_int64(statement, index, value->number);
    case VALUE_NULL:
      return sqlite3_bind_null(statement, index);
    case VALUE_BLOB:
      return sqlite3_bind_blob(statement, index, value->bytes, (int)value->number, SQLITE_STATIC);
    default:
      return sqlite3_bind_text(statement, index, value->bytes, (int)value->number, SQLITE_STATIC);
  }
}

int run_with_values(sqlite3_stmt *statement, const Value *values, int count) {
  for (int i = 0; i < count; i++) {
    int result = bind_value(statement, i + 1, &values[i]);
    if (result != SQLITE_OK) return result;
  }
  sqlite3_step(statement);
  return sqlite3_reset(statement);
}

int batch_prepare(Batch *batch, sqlite3 *db, const char *head, const char *tail, int columns) {
  batch->columns = columns;
  int result = prepare_insert(db, head, tail, columns, BATCH_ROWS, &batch->many);
  return result == SQLITE_OK ? prepare_insert(db, head, tail, columns, 1, &batch->one) : result;
}

static Value *row_at(Batch *batch, int row) { return &batch->values[(ptrdiff_t)row * batch->columns]; }

int batch_add(Batch *batch, const Value *row) {
  memcpy(row_at(batch, batch->rows), row, (size_t)batch->columns * sizeof *row);
  if (++batch->rows < BATCH_ROWS) return SQLITE_OK;
  batch->rows = 0;
  return run_with_values(batch->many, batch->values, BATCH_ROWS * batch->columns);
}

int batch_flush(Batch *batch) {
  int result = SQLITE_OK;
  for (int row = 0; row < batch->rows && result == SQLITE_OK; row++) {
    result = run_with_values(batch->one, row_at(batch, row), batch->columns);
  }
  batch->rows = 0;
  return result;
}

void batch_finalize(Batch *batch) {
  sqlite3_finalize(batch->many);
  sqlite3_finalize(batch->one);
}
