// Reads a table row by row, at about twice the speed of stepping through a statement.
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

typedef sqlite3_value *const *Row;
typedef void (*RowVisitor)(void *context, Row row);

// Visits each row of "SELECT columns FROM source", a table in the order of its key. Returns false where
// the rows could not be read to their end.
bool rows_visit(sqlite3 *db, const char *columns, const char *source, RowVisitor visit, void *context);

static inline int64_t row_int(Row row, int column) { return sqlite3_value_int64(row[column]); }
static inline uint32_t row_id(Row row, int column) { return (uint32_t)row_int(row, column); }
static inline bool row_is_null(Row row, int column) { return sqlite3_value_type(row[column]) == SQLITE_NULL; }

// Empty for NULL. It holds until the visitor returns.
static inline const char *row_text(Row row, int column) {
  const unsigned char *text = sqlite3_value_text(row[column]);
  return text ? (const char *)text : "";
}

// The position of the column's text among `names`, or `absent`.
int row_choice(Row row, int column, const char *const *names, int count, int absent);
