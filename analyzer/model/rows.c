#include "analyzer/model/rows.h"

#include <string.h>

#include "analyzer/util/memory.h"

typedef struct {
  RowVisitor visit;
  void *context;
} Visit;

static const char VISIT_TYPE[] = "visit";

// The rows arrive as the arguments of an aggregate, which saves a return from SQLite's virtual machine for
// each row and a lock for each column.
static void visit_row(sqlite3_context *call, int count, sqlite3_value **values) {
  const Visit *visit = count > 1 ? sqlite3_value_pointer(values[0], VISIT_TYPE) : NULL;
  if (visit)
    visit->visit(visit->context, values + 1);
  else
    sqlite3_result_error(call, "visit_rows is for cuwhy's own use", -1);
}

static void visit_end(sqlite3_context *call) { sqlite3_result_null(call); }

bool rows_visit(sqlite3 *db, const char *columns, const char *source, RowVisitor visit, void *context) {
  char *sql = format_text("SELECT visit_rows(?1, %s) FROM %s", columns, source);
  sqlite3_stmt *statement = NULL;
  if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK) {
    sqlite3_create_function(db, "visit_rows", -1, SQLITE_UTF8, NULL, NULL, visit_row, visit_end);
    sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
  }
  free(sql);
  if (!statement) return false;
  Visit request = {visit, context};
  sqlite3_bind_pointer(statement, 1, &request, VISIT_TYPE, NULL);
  bool complete = sqlite3_step(statement) == SQLITE_ROW;
  sqlite3_finalize(statement);
  return complete;
}

int row_choice(Row row, int column, const char *const *names, int count, int absent) {
  const char *text = row_text(row, column);
  for (int i = 0; i < count; i++)
    if (strcmp(text, names[i]) == 0) return i;
  return absent;
}
