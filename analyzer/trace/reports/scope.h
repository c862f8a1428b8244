// The SQL function in_range(process, time_ns): whether a time lies inside the chosen NVTX ranges.
#pragma once

#include <sqlite3.h>

#include "analyzer/util/error.h"

extern const char scope_query[];  // what scope_narrow reads

typedef struct Scope Scope;

// At first every time is inside. The connection owns the scope.
Scope *scope_install(sqlite3 *db);
// Fails where no process has a range of this name.
bool scope_narrow(Scope *scope, sqlite3 *db, const char *range, Error *error);
