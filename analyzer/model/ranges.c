#include "analyzer/model/ranges.h"

#include "analyzer/model/build.h"
#include "analyzer/model/lookup.h"

typedef struct {
  const Model *model;
  Map hidden_names;
  NvtxRanges ranges;
} RangeReader;

static void take_range(void *context, Row row) {
  RangeReader *reader = context;
  if (!map_find(&reader->hidden_names, row_id(row, 0)))
    ARRAY_PUSH(reader->ranges, (NvtxRange){row_interval(reader->model, row, 1), row_id(row, 0)});
}

NvtxRanges users_ranges(const Model *model) {
  RangeReader reader = {.model = model};
  FOR_EACH_ROW(row, model, "SELECT id, domain FROM range_names") {
    if (is_internal_nvtx_domain(lookup_text(row, 1)))
      map_slot(&reader.hidden_names, sqlite3_column_int64(row, 0));
  }
  rows_visit(trace_db(model->trace), "name_id, start_ns, duration_ns", "range_log", take_range, &reader);
  map_free(&reader.hidden_names);
  return reader.ranges;
}

const char *range_name(const Model *model, uint32_t name) {
  sqlite3_stmt *row = trace_lookup(model->trace, "SELECT name FROM range_names WHERE id = ?", name);
  return row ? lookup_text(row, 0) : NULL;
}
