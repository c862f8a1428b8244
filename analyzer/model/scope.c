// The time that a report is about. More than that is loaded, so that streams, events and memory made outside
// that time are known inside it.
#include <string.h>

#include "analyzer/model/build.h"
#include "analyzer/trace/piece.h"

typedef struct {
  const Model *model;
  const char *name;
  Interval loaded;
  Intervals intervals;
  bool any;
} NamedRanges;

static void take_range(void *context, Row row) {
  NamedRanges *ranges = context;
  if (strcmp(row_text(row, 0), ranges->name) != 0) return;
  ranges->any = true;
  Interval when = row_interval(ranges->model, row, 1);
  if (when.end >= ranges->loaded.start && when.start <= ranges->loaded.end)
    ARRAY_PUSH(ranges->intervals, when);
}

// Returns whether there is such a range.
static bool narrow_to_ranges(const Builder *builder, const char *name) {
  Model *model = builder->model;
  NamedRanges ranges = {.model = model, .name = name, .loaded = {builder->piece_start, model->end}};
  if (!rows_visit(trace_db(model->trace), "name, start_ns, duration_ns",
                  "main.range_log JOIN range_names ON id = name_id", take_range, &ranges))
    model->damaged = true;
  intervals_merge(&ranges.intervals);
  intervals_clip(&model->host_scope, &ranges.intervals);
  free(ranges.intervals.items);
  return ranges.any;
}

static int64_t moment(const Model *model, double seconds) {
  double longest = to_seconds(model->end - model->origin);
  return seconds < longest ? model->origin + (int64_t)((seconds > 0 ? seconds : 0) * 1e9)
                           : later(model->end, model->origin);
}

static bool begins_or_runs_in(const Model *model, const Call *call, Interval part) {
  const Op *op = &model->ops.items[call->op];
  return (call->start >= part.start && call->start <= part.end) ||
         (op->timed && op->end > part.start && op->start < part.end);
}

// Marks the calls of each window or range, and adds it to the scope with the time in which their work ran.
static void gather_calls(Model *model, Interval part) {
  size_t index = 1;
  for (size_t at = 0; at < model->host_scope.count; at++) {
    Interval host = model->host_scope.items[at], work = {INT64_MAX, 0};
    for (; index < model->calls.count && model->calls.items[index].start <= host.end; index++) {
      Call *call = &model->calls.items[index];
      if (call->start < host.start || (call->flags & CALL_OUTSIDE_WINDOW) ||
          !begins_or_runs_in(model, call, part))
        continue;
      call->marks |= MARK_IN_SCOPE;
      const Op *op = &model->ops.items[call->op];
      if (op->timed) work = (Interval){earlier(work.start, op->start), later(work.end, op->end)};
    }
    intervals_add(&model->scope, host);
    if (work.end) intervals_add(&model->scope, work);
  }
  intervals_merge(&model->scope);
}

bool select_scope(Builder *builder, const ModelOptions *options, Error *error) {
  Model *model = builder->model;
  double from_s = piece_judged_from(trace_piece(model->trace), options->from_s);
  int64_t start = later(model->start, builder->piece_start);
  Interval part = {from_s > 0 ? later(start, moment(model, from_s)) : start,
                   options->to_s > 0 ? earlier(model->end, moment(model, options->to_s)) : model->end};
  model->asked = (Interval){options->from_s > 0 ? part.start : 0,
                            options->to_s > 0 && part.end < model->end ? part.end : INT64_MAX};
  if (options->from_s > 0 && !length_of(part))
    return fail(error, "nothing was recorded after %g s: %s %.3f s", options->from_s,
                model->mode == MODE_WATCH ? "the last window ends at" : "the trace lasts",
                to_seconds(model->end - model->origin));
  intervals_add(&model->host_scope, (Interval){start, model->end});
  if (model->has_pauses) intervals_clip(&model->host_scope, &model->windows);
  if (options->range && !narrow_to_ranges(builder, options->range))
    return fail(error, "the trace has no NVTX range named \"%s\"", options->range);
  gather_calls(model, part);
  Intervals bounds = {.items = &part, .count = 1};
  intervals_clip(&model->host_scope, &bounds);
  intervals_clip(&model->scope, &bounds);
  return true;
}
