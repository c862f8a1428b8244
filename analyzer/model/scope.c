// The time that a report is about. The whole trace is always loaded, so that streams, events and memory
// made outside that time are known inside it.
#include <string.h>

#include "analyzer/model/build.h"

typedef struct {
  const Model *model;
  const char *range;
  Intervals intervals;
} Selection;

static void take_window(void *context, Row row) {
  Selection *selection = context;
  const Model *model = selection->model;
  int64_t end = row_is_null(row, 1) ? model->end : model_time(model, row_int(row, 1));
  ARRAY_PUSH(selection->intervals, (Interval){model_time(model, row_int(row, 0)), end});
}

static void take_range(void *context, Row row) {
  Selection *selection = context;
  if (strcmp(row_text(row, 0), selection->range) == 0)
    ARRAY_PUSH(selection->intervals, row_interval(selection->model, row, 1));
}

// Returns whether there was anything to narrow it to.
static bool narrow(Model *model, const char *range, const char *columns, const char *source,
                   RowVisitor visit) {
  Selection selection = {.model = model, .range = range};
  if (!rows_visit(trace_db(model->trace), columns, source, visit, &selection)) model->damaged = true;
  bool any = selection.intervals.count > 0;
  intervals_merge(&selection.intervals);
  if (any) intervals_clip(&model->scope, &selection.intervals);
  free(selection.intervals.items);
  return any;
}

static int64_t moment(const Model *model, double seconds) {
  double longest = to_seconds(model->end - model->origin);
  return seconds < longest ? model->origin + (int64_t)((seconds > 0 ? seconds : 0) * 1e9)
                           : later(model->end, model->origin);
}

static void mark_calls(Model *model) {
  size_t at = 0;
  for (size_t index = 1; index < model->calls.count; index++) {
    Call *call = &model->calls.items[index];
    while (at < model->scope.count && model->scope.items[at].end < call->start) at++;
    if (at < model->scope.count && model->scope.items[at].start <= call->start &&
        !(call->flags & CALL_OUTSIDE_WINDOW))
      call->marks |= MARK_IN_SCOPE;
  }
}

bool select_scope(Builder *builder, const ModelOptions *options, Error *error) {
  Model *model = builder->model;
  Interval whole = {options->from_s > 0 ? later(model->start, moment(model, options->from_s)) : model->start,
                    options->to_s > 0 ? earlier(model->end, moment(model, options->to_s)) : model->end};
  if (options->from_s > 0 && !length_of(whole))
    return fail(error, "nothing was recorded after %g s: the trace lasts %.3f s", options->from_s,
                to_seconds(model->end - model->origin));
  intervals_add(&model->scope, whole);
  narrow(model, NULL, "start_ns, end_ns", "windows", take_window);
  if (options->range && !narrow(model, options->range, "name, start_ns, duration_ns",
                                "range_log JOIN range_names ON id = name_id", take_range))
    return fail(error, "the trace has no NVTX range named \"%s\"", options->range);
  mark_calls(model);
  return true;
}
