// Which columns of a `stats` report matter most where a terminal has no room for all.
#pragma once

#include <sqlite3.h>

#include "analyzer/render/fit.h"

// One for each of the query's columns, as if all held text. `lines` is the table, with its headings. The
// caller frees the result.
FitColumn *stats_columns(sqlite3_stmt *query, const json_t *lines);
