#include "analyzer/analysis/history.h"

#include <math.h>

#include "analyzer/analysis/slowdown.h"
#include "analyzer/util/fields.h"

enum { MOST_POINTS = 200 };

static bool is_asked_for(const Model *model, const Slice *slice, uint32_t loop) {
  return slice->loop == loop && overlap_of(slice->when, model->asked);
}

static void add_job_size(json_t *entry, const Model *model, uint32_t loop) {
  double steps = 0, ns = 0;
  for (const Slice *slice = model->history->slices.items; slice < ARRAY_END(model->history->slices);
       slice++) {
    if (!is_asked_for(model, slice, loop)) continue;
    double part = (double)overlap_of(slice->when, model->asked);
    steps += slice->steps * part / (double)length_of(slice->when);
    ns += part;
  }
  const Loop *seen = &model->loops.items[loop];
  if (steps < seen->count) return;
  json_object_set_new(entry, "job_steps", json_integer(llround(fmin(steps, 1e18))));
  json_object_set_new(entry, "job_s", json_real(ns * 1e-9));
}

// Rows of [start, mean seconds of a step].
static json_t *series_of(const Model *model, uint32_t loop) {
  const History *history = model->history;
  json_t *series = json_array();
  int64_t stride =
      (earlier(history->end, model->asked.end) - later(model->origin, model->asked.start)) / MOST_POINTS;
  Period point = {0};
  for (const Slice *slice = history->slices.items; slice < ARRAY_END(history->slices); slice++) {
    if (!is_asked_for(model, slice, loop) || !slice->shows_pace) continue;
    if (!point.steps) point.when.start = slice->when.start;
    point.ns += (double)length_of(slice->when);
    point.steps += slice->steps;
    if (slice->when.end - point.when.start < stride) continue;
    json_array_append_new(
        series, json_pack("[o,f]", moment_json(model, point.when.start), point.ns / point.steps * 1e-9));
    point = (Period){0};
  }
  return series;
}

static json_t *totals_json(const Totals *totals) {
  return json_pack("{s:I,s:f,s:I,s:f,s:I,s:f}", "launches", (json_int_t)totals->launches, "wait_s",
                   totals->wait_ns * 1e-9, "allocations", (json_int_t)totals->allocations, "allocation_s",
                   totals->allocation_ns * 1e-9, "compiles", (json_int_t)totals->compiles, "compile_s",
                   totals->compile_ns * 1e-9);
}

static json_t *period_json(const Period *period) {
  return json_pack("{s:f,s:f}", "step_s", period->ns / period->steps * 1e-9, "step_launches",
                   period->totals.launches / period->steps);
}

static json_t *slowdown_json(const Analysis *analysis, uint32_t loop) {
  const Model *model = analysis->model;
  Slowdown slowdown = find_slowdown(model, loop);
  if (!slowdown.since) return json_null();
  return json_pack("{s:o,s:I,s:o,s:o,s:o,s:b}", "since_s", moment_json(model, slowdown.since), "since_step",
                   (json_int_t)fmin(history_steps_until(model, loop, slowdown.since) + 1, 1e18), "then",
                   period_json(&slowdown.then), "now", period_json(&slowdown.now), "changes",
                   slowdown_changes(analysis, loop, &slowdown), "judged_alone", false);
}

static json_t *loop_totals_json(const Model *model) {
  Totals totals = {0};
  for (const Slice *slice = model->history->slices.items; slice < ARRAY_END(model->history->slices); slice++)
    if (is_asked_for(model, slice, slice->loop)) totals_add(&totals, &slice->totals, 1);
  return totals_json(&totals);
}

static json_int_t count_judged_windows(const Model *model) {
  json_int_t count = 0;
  for (size_t at = 0; at < model->windows.count; at++)
    count += intervals_overlap(&model->host_scope, model->windows.items[at]) > 0;
  return count;
}

void add_history(json_t *report, const Analysis *analysis) {
  const Model *model = analysis->model;
  const History *history = model->history;
  for (uint32_t loop = 1; loop <= model->main_loop_count; loop++) {
    json_t *entry = json_array_get(field(report, "loops"), loop - 1);
    json_object_update_new(entry, json_pack("{s:n,s:n}", "job_steps", "job_s"));
    if (history && model->has_pauses) add_job_size(entry, model, loop);
  }
  if (!history) {
    json_object_set_new(report, "history", json_null());
    return;
  }
  uint32_t loop = longest_loop(model);
  json_object_set_new(
      report, "history",
      json_pack("{s:o,s:o,s:o,s:o,s:o,s:o,s:I,s:o,s:o,s:o}",                   //
                "run_s", moment_json(model, later(history->end, model->end)),  //
                "seen_s", seconds_json(intervals_length(&model->scope)),       //
                "windows",
                model->mode == MODE_WATCH ? json_integer(count_judged_windows(model)) : json_null(),   //
                "kept_from_s", model->kept_from ? moment_json(model, model->kept_from) : json_null(),  //
                "totals", totals_json(&history->totals),                                               //
                "loop_totals", loop_totals_json(model),                                                //
                "other_launches", (json_int_t)history->other_launches,                                 //
                "other_s", seconds_json(history->other_ns),                                            //
                "series", series_of(model, loop),                                                      //
                "slowdown", slowdown_json(analysis, loop)));
}
