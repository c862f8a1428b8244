// Shows progress while a connection's statements run, and stops them once they have used up their steps.
#pragma once

#include <sqlite3.h>
#include <stdint.h>

// `steps_left` is counted down, and the statement that exhausts it fails. NULL is no limit.
void watch_begin(sqlite3 *db, int64_t *steps_left);
void watch_end(sqlite3 *db);
// As sqlite3_errmsg, but it explains a statement that was stopped.
const char *watch_failure(sqlite3 *db);
