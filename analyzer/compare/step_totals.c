#include "analyzer/compare/step_totals.h"

#include <math.h>

#include "analyzer/job/totals.h"
#include "analyzer/job/verdict.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/progress.h"

static json_t *mean_rows(json_t *by_key, double steps) {
  json_t *rows = object_values(by_key);
  FOR_EACH_ITEM(row, rows) {
    json_object_set_new(row, "seconds", json_real(field_number(row, "seconds") / steps));
    json_object_set_new(row, "count", json_real(field_number(row, "count") / steps));
  }
  return rows;
}

json_t *step_totals(const char *trace_path, const json_t *report, const json_t *loop,
                    const JobOptions *options, Error *error) {
  Trace *trace = process_open(trace_path, report_main_process(report), options, error);
  if (!trace) return NULL;
  AnalysisOptions scope = options->analysis;
  scope.from_s = fmax(scope.from_s, field_number(loop, "start_s"));
  scope.to_s = fmin(scope.to_s > 0 ? scope.to_s : INFINITY, field_number(loop, "end_s"));
  json_t *sums = process_totals(trace, &scope), *totals = json_object();
  FOR_EACH_FIELD(table, rows, sums)
  json_object_set_new(totals, table, mean_rows(rows, field_number(loop, "steps")));
  json_decref(sums);
  trace_close(trace);
  progress_end();
  return totals;
}
