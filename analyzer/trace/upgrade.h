// Makes a trace of an older format read as one of today's. No other code knows of formats, and the file
// stays as it is: what it lacks is put in the connection's temporary schema.
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

// Call it on each new connection, before anything is read.
bool upgrade_trace(sqlite3 *db);

// Whether the lines that the file stores were found in an older way, and must be found again.
bool upgrade_outdates_blame(sqlite3 *db);
