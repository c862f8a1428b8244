#include "analyzer/trace/watch.h"

#include <stddef.h>

#include "analyzer/util/progress.h"

enum { STEPS_BETWEEN_CALLS = 1 << 18 };

static int take_steps(void *context) {
  int64_t *steps_left = context;
  progress_update("Querying", 0, 0);
  return steps_left && (*steps_left -= STEPS_BETWEEN_CALLS) < 0;
}

void watch_begin(sqlite3 *db, int64_t *steps_left) {
  sqlite3_progress_handler(db, STEPS_BETWEEN_CALLS, take_steps, steps_left);
}

void watch_end(sqlite3 *db) {
  sqlite3_progress_handler(db, 0, NULL, NULL);
  progress_end();
}

const char *watch_failure(sqlite3 *db) {
  if (sqlite3_errcode(db) != SQLITE_INTERRUPT) return sqlite3_errmsg(db);
  return "the trace yields far more rows than its size explains; `cuwhy sql` on one file has no such limit";
}
