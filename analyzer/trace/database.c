#include "analyzer/trace/database.h"

#include <string.h>

#include "analyzer/trace/query.h"
#include "analyzer/util/memory.h"
#include "embed.h"

EMBED(schema_sql, "include/schema.sql");
EMBED(views_sql, "include/views.sql");

enum { MAX_VALUE_BYTES = 64 << 20 };

// Counting its memory makes SQLite take one global lock for each allocation.
__attribute__((constructor)) static void configure_sqlite(void) {
  sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

static sqlite3 *open_guarded(const char *name, int flags, const char *file_system) {
  sqlite3 *db = NULL;
  if (sqlite3_open_v2(name, &db, flags | SQLITE_OPEN_NOMUTEX, file_system) != SQLITE_OK) {
    sqlite3_close(db);
    return NULL;
  }
  sqlite3_db_config(db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
  sqlite3_db_config(db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
  sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
  sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
  sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL);
  sqlite3_limit(db, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
  query_run(db, "PRAGMA cell_size_check = ON");
  return db;
}

sqlite3 *database_open_file(const char *path, bool writable) {
  sqlite3_str *uri = sqlite3_str_new(NULL);
  sqlite3_str_appendall(uri, "file:");
  for (const char *at = path; *at; at++) sqlite3_str_appendf(uri, "%%%02x", (unsigned char)*at);
  if (!writable) sqlite3_str_appendall(uri, "?immutable=1");
  char *name = sqlite3_str_finish(uri);
  int flags = SQLITE_OPEN_URI | (writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
  sqlite3 *db = name ? open_guarded(name, flags, "unix-none") : NULL;
  sqlite3_free(name);
  return db;
}

static sqlite3 *close_unless(bool succeeded, sqlite3 *db) {
  if (succeeded) return db;
  sqlite3_close(db);
  return NULL;
}

sqlite3 *database_open_bytes(const void *bytes, size_t size) {
  sqlite3 *db = open_guarded(":memory:", SQLITE_OPEN_READWRITE, NULL);
  sqlite3_int64 length = (sqlite3_int64)size;
  return close_unless(db && !sqlite3_deserialize(db, "main", (unsigned char *)bytes, length, length,
                                                 SQLITE_DESERIALIZE_READONLY),
                      db);
}

sqlite3 *database_open_empty(void) {
  sqlite3 *db = open_guarded(":memory:", SQLITE_OPEN_READWRITE, NULL);
  return close_unless(db && query_run(db, schema_sql), db);
}

sqlite3 *database_open_scratch(void) {
  sqlite3 *db = open_guarded("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, NULL);
  return close_unless(db && query_run(db, "PRAGMA cache_size = -65536"), db);
}

bool database_add_views(sqlite3 *db) {
  static const char marker[] = "\nCREATE VIEW ";
  bool added = true;
  for (const char *view = strstr(views_sql, marker); view && added; view = strstr(view + 1, marker)) {
    const char *next = strstr(view + 1, marker);
    const char *body = view + strlen(marker);
    char *sql =
        format_text("CREATE TEMP VIEW %.*s", (int)(next ? (size_t)(next - body) : strlen(body)), body);
    added = query_run(db, sql);
    free(sql);
  }
  return added;
}

bool database_has_table(sqlite3 *db, const char *schema, const char *table) {
  return sqlite3_table_column_metadata(db, schema, table, NULL, NULL, NULL, NULL, NULL, NULL) == SQLITE_OK;
}

bool database_shadow_table(sqlite3 *db, const char *table) {
  if (database_has_table(db, "temp", table)) return true;
  char *start = format_text("CREATE TABLE %s (", table);
  const char *found = strstr(schema_sql, start);
  free(start);
  if (!found) return false;
  char *sql = format_text("CREATE TEMP %s", found + strlen("CREATE "));
  sqlite3_stmt *create = query_prepare(db, sql);
  bool created = query_apply(create);
  sqlite3_finalize(create);
  free(sql);
  return created;
}

// One row for each column of each table, in a fixed order. Virtual tables are left out, and a
// generated column is hidden.
static sqlite3_stmt *describe_columns(sqlite3 *db) {
  return query_prepare(db,
                       "SELECT t.name, c.name || ' ' || c.type || ' ' || c.pk || ' ' || c.hidden "
                       "FROM main.sqlite_master t, pragma_table_xinfo(t.name, 'main') c "
                       "WHERE t.type = 'table' AND t.sql GLOB 'CREATE TABLE *' ORDER BY t.name, c.cid");
}

static bool same_column(sqlite3_stmt *a, sqlite3_stmt *b) {
  for (int i = 0; i < 2; i++)
    if (!query_text(a, i) || !query_text(b, i) || strcmp(query_text(a, i), query_text(b, i)) != 0)
      return false;
  return true;
}

bool database_check_tables(sqlite3 *db, const char *name, Error *error) {
  sqlite3_stmt *actual = describe_columns(db);
  if (!actual) return fail(error, "%s is damaged: %s", name, sqlite3_errmsg(db));
  sqlite3 *reference = database_open_empty();
  sqlite3_stmt *expected = describe_columns(reference);
  bool found = true;
  while (found && query_next(expected)) {
    if (database_has_table(db, "temp", query_text(expected, 0))) continue;
    // Tables and columns that a user added are passed over.
    found = false;
    while (!found && query_next(actual)) found = same_column(actual, expected);
    if (!found)
      fail(error, "%s is damaged: its table %s is missing or changed", name, query_text(expected, 0));
  }
  sqlite3_finalize(actual);
  sqlite3_finalize(expected);
  sqlite3_close(reference);
  return found;
}
