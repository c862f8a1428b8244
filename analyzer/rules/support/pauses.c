#include "analyzer/rules/support/pauses.h"

#include "analyzer/model/search.h"
#include "analyzer/rules/support/lookup.h"

Resumptions resumptions_load(const Model *model) {
  Resumptions resumptions = {0};
  // An empty window only says that recording began paused.
  FOR_EACH_ROW(row, model, "SELECT start_ns FROM windows WHERE end_ns IS NOT start_ns ORDER BY start_ns") {
    ARRAY_PUSH(resumptions, model_time(model, sqlite3_column_int64(row, 0)));
  }
  return resumptions;
}

size_t resumptions_until(const Resumptions *resumptions, int64_t time) {
  size_t count;
  FIRST_NOT(count, resumptions->count, resumptions->items[at] <= time);
  return count;
}
