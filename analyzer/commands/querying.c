#include "analyzer/commands/querying.h"

#include <string.h>

#include "analyzer/trace/query.h"
#include "analyzer/util/memory.h"

bool querying_printer(const Arguments *arguments, TablePrinter *printer, Error *error) {
  int format = FORMAT_TABLE;
  bool known = argument_choice(arguments, "format", table_format_names, &format, error);
  *printer = (TablePrinter){.out = stdout, .format = (TableFormat)format};
  return known;
}

static bool pragma_only_reads(const char *name, const char *value) {
  static const char *const describing[] = {"table_info", "table_xinfo",     "table_list",  "index_list",
                                           "index_info", "integrity_check", "quick_check", "function_list"};
  static const char *const settings[] = {"user_version", "application_id", "page_count", "page_size"};
  for (size_t i = 0; i < COUNT_OF(describing); i++)
    if (!strcasecmp(name, describing[i])) return true;
  for (size_t i = 0; !value && i < COUNT_OF(settings); i++)
    if (!strcasecmp(name, settings[i])) return true;
  return false;
}

// SQLite counts these statements as read-only, though they can make a file or lift a guard.
static int authorize(void *context, int action, const char *name, const char *value, const char *schema,
                     const char *view) {
  (void)context;
  (void)schema;
  (void)view;
  if (action == SQLITE_PRAGMA) return pragma_only_reads(name, value) ? SQLITE_OK : SQLITE_DENY;
  bool acts = action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_TRANSACTION ||
              action == SQLITE_SAVEPOINT;
  return acts ? SQLITE_DENY : SQLITE_OK;
}

static void warn_skipped(const Error *why) { command_warn("left out: %s", why->message); }

bool querying_load(Merged *merged, Error *error) { return merged_load(merged, warn_skipped, error); }

static void forbid_changes(sqlite3 *db) {
  sqlite3_set_authorizer(db, NULL, NULL);
  query_run(db, "PRAGMA query_only = ON");
  sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
  sqlite3_set_authorizer(db, authorize, NULL);
}

static bool holds_statement(sqlite3 *db, const char *sql) {
  sqlite3_stmt *statement = NULL;
  bool holds = sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK || statement;
  sqlite3_finalize(statement);
  return holds;
}

static bool prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement, Error *error) {
  const char *rest = NULL;
  int status = sqlite3_prepare_v2(db, sql, -1, statement, &rest);
  if (status == SQLITE_AUTH || (*statement && !sqlite3_stmt_readonly(*statement)))
    return fail(error, "a query can only read the trace: use SELECT");
  if (status != SQLITE_OK) return fail(error, "the query is wrong: %s", sqlite3_errmsg(db));
  if (!*statement) return fail(error, "the query is empty");
  return !holds_statement(db, rest) || fail(error, "give one SQL statement at a time");
}

bool querying_print(Merged *merged, const char *sql, TablePrinter *printer, Error *error) {
  sqlite3 *db = merged_db(merged);
  forbid_changes(db);
  sqlite3_stmt *statement = NULL;
  bool printed = prepare(db, sql, &statement, error) && table_print(printer, statement, error);
  sqlite3_finalize(statement);
  return printed;
}
