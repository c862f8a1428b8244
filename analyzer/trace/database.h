// SQLite connections to files that are not trusted. A file's own views and triggers never run: the
// documented views are this program's, and live in the connection's temporary schema.
#pragma once

#include <sqlite3.h>
#include <stddef.h>

#include "analyzer/util/error.h"

// None of these takes a file lock, which NFS may lack. They return NULL on failure.
sqlite3 *database_open_file(const char *path, bool writable);
sqlite3 *database_open_bytes(const void *bytes, size_t size);  // which must outlive the connection
sqlite3 *database_open_empty(void);                            // an in-memory trace without rows
sqlite3 *database_open_scratch(void);  // has no tables, and spills into a file that has no name

// Whether each table of schema.sql is an ordinary table with its columns and its key, or is shadowed.
bool database_check_tables(sqlite3 *db, const char *name, Error *error);
bool database_has_table(sqlite3 *db, const char *schema, const char *table);
bool database_add_views(sqlite3 *db);
// Hides one of the file's tables behind an empty temporary one, which can be written, unless it is already.
bool database_shadow_table(sqlite3 *db, const char *table);
