#include "analyzer/trace/reports/reports.h"

#include <string.h>

#include "analyzer/software/operators.h"
#include "analyzer/util/memory.h"
#include "embed.h"

// clang-format off
#define REPORTS(X) \
  X(apis) X(kernels) X(lines) X(steps) X(operators) X(libraries) X(layers) X(copies) X(latency) \
  X(graphs) X(callbacks) X(allocations) X(memory) X(compiles) X(ranges) X(losses)
// clang-format on

#define X(name) EMBED(name##_sql, "analyzer/trace/reports/" #name ".sql");
REPORTS(X)
#undef X

#define X(name) {#name, name##_sql},
const Report reports[] = {REPORTS(X)};
#undef X

const size_t report_count = COUNT_OF(reports);

const char *report_title(const Report *report, int *length) {
  const char *title = report->sql + strlen("-- ");
  *length = (int)strcspn(title, "\n");
  return title;
}

EMBED(terminal_kernels_sql, "analyzer/trace/reports/terminal/kernels.sql");

const char *report_for_terminal(const Report *report) {
  return report->sql == kernels_sql ? terminal_kernels_sql : report->sql;
}

static void short_name(sqlite3_context *context, int count, sqlite3_value **values) {
  (void)count;
  const char *name = (const char *)sqlite3_value_text(values[0]);
  if (name) sqlite3_result_text(context, readable_kernel(name).text, -1, SQLITE_TRANSIENT);
}

static void row_limit(sqlite3_context *context, int count, sqlite3_value **values) {
  (void)count;
  (void)values;
  sqlite3_result_int64(context, (sqlite3_int64) * (const size_t *)sqlite3_user_data(context));
}

void reports_add_functions(sqlite3 *db, const size_t *limit) {
  sqlite3_create_function(db, "row_limit", 0, SQLITE_UTF8, (void *)limit, row_limit, NULL, NULL);
  sqlite3_create_function(db, "short_name", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, short_name, NULL,
                          NULL);
}
