// Checks on the bytes of a trace file that SQLite does not make as it reads. `name` is the file's name in
// messages.
#pragma once

#include <sqlite3.h>

#include "analyzer/util/error.h"

// Whether the file is a trace, and of a format that this version reads.
bool integrity_check_header(const char *path, const char *name, Error *error);

// Whether no page has two parents, with which a small file could hold rows without end. It reads only the
// first byte of a page that holds rows.
bool integrity_check_trees(sqlite3 *db, const char *name, Error *error);
