// The report's loops: what a step costs, where its time goes, and which steps are slow.
#include "analyzer/analysis/loops.h"

#include "analyzer/analysis/accounting.h"
#include "analyzer/analysis/slow_steps.h"
#include "analyzer/findings/places.h"
#include "analyzer/util/fields.h"

enum { MOST_POINTS = 400, SAMPLED_STEPS = 64, LEAST_INNER_PART = 10 };

// The NVTX range that comes once a step, and holds most of the steps' time and calls, if one does.
static json_t *name_of(const Analysis *analysis, uint32_t index) {
  const Model *model = analysis->model;
  const Loop *loop = &model->loops.items[index];
  Map counts = {0}, times = {0}, calls = {0};
  int64_t all_calls = 0;
  for (uint32_t call = 1; analysis->ranges.count && call < model->calls.count; call++)
    all_calls += call_loop(model, call) == index;
  for (const NvtxRange *range = analysis->ranges.items; range < ARRAY_END(analysis->ranges); range++) {
    size_t first = call_position(model, range->when.start), end = call_position(model, range->when.end);
    if (first >= end || call_loop(model, (uint32_t)(first + end) / 2) != index) continue;
    *map_slot(&calls, range->name) += (int64_t)(end - first);
    ++*map_slot(&counts, range->name);
    *map_slot(&times, range->name) += length_of(range->when);
  }
  const MapEntry *best = NULL;
  for (const MapEntry *entry = times.entries; entry < map_end(&times); entry++)
    if (entry->used && llabs(*map_slot(&counts, entry->key) - (int64_t)loop->count) <= 1 &&
        2 * entry->value > loop->time && 2 * *map_slot(&calls, entry->key) > all_calls &&
        (!best || entry->value > best->value))
      best = entry;
  json_t *name = json_text(best ? range_name(model, (uint32_t)best->key) : NULL);
  map_free(&counts);
  map_free(&times);
  map_free(&calls);
  return name;
}

// Rows of [first step, mean seconds, longest seconds, mean GPU seconds].
static json_t *series_of(const Model *model, const Indexes *steps) {
  json_t *series = json_array();
  size_t stride = (steps->count + MOST_POINTS - 1) / MOST_POINTS;
  for (size_t first = 0; first < steps->count; first += stride) {
    int64_t sum = 0, longest = 0, busy = 0, count = 0;
    for (size_t at = first; at < first + stride && at < steps->count; at++, count++) {
      Interval when = model->steps.items[steps->items[at]].when;
      sum += length_of(when);
      longest = later(longest, length_of(when));
      busy += intervals_overlap(model->busy, when);
    }
    json_array_append_new(
        series, json_pack("[I,o,o,o]", (json_int_t)model->steps.items[steps->items[first]].number,
                          seconds_json(sum / count), seconds_json(longest), seconds_json(busy / count)));
  }
  return series;
}

// One of the usual length, from the middle of the run.
static json_t *typical_step(const Model *model, const Indexes *steps, int64_t usual) {
  const Step *best = &model->steps.items[steps->items[steps->count / 2]];
  for (size_t at = steps->count / 2; at < steps->count && at < steps->count / 2 + SAMPLED_STEPS; at++) {
    const Step *step = &model->steps.items[steps->items[at]];
    if (llabs(length_of(step->when) - usual) < llabs(length_of(best->when) - usual)) best = step;
  }
  return json_pack("{s:I,s:o,s:o}", "step", (json_int_t)best->number, "start_s",
                   moment_json(model, best->when.start), "end_s", moment_json(model, best->when.end));
}

static json_t *basics_of(const Model *model, const Loop *loop) {
  return json_pack("{s:I,s:f,s:o}", "steps", (json_int_t)loop->count, "step_s",
                   to_seconds(loop->time) / loop->count, "location",
                   frame_location(trace_site_frame(model->trace, loop->site)));
}

// Kernels, copies and memsets. A graph counts as its nodes.
static double operations_in(const Model *model, uint32_t loop) {
  double count = 0;
  for (const Op *op = model->ops.items + 1; op < model->ops.items + model->ops.count; op++)
    if (op_is_work(op) && call_loop(model, op->call) == loop)
      count += op->kind == OP_GRAPH ? call_graph(model, op->call)->node_count : 1;
  return count;
}

static json_t *main_loop_json(const Analysis *analysis, uint32_t index, const Accounts *accounts) {
  const Model *model = analysis->model;
  const Loop *loop = &model->loops.items[index];
  Indexes steps = {0};
  Durations lengths = {0};
  for (uint32_t step = 1; step < model->steps.count; step++) {
    if (model->steps.items[step].loop != index) continue;
    ARRAY_PUSH(steps, step);
    ARRAY_PUSH(lengths, intervals_overlap(&model->scope, model->steps.items[step].when));
  }
  if (!steps.count) return json_null();
  int64_t usual = median_of(&lengths), untraced = untraced_time(analysis, index);
  free(lengths.items);
  int64_t fixed = later(0, untraced - later(0, analysis->recoverable.of[index]));

  json_t *entry = basics_of(model, loop);
  json_object_update_new(
      entry, json_pack("{s:o,s:n,s:o,s:I,s:o,s:o,s:o,s:f,s:f,s:b,s:o,s:o,s:o}",                       //
                       "time", accounts_json(accounts), "inside", "name", name_of(analysis, index),   //
                       "warm_up_steps", (json_int_t)loop->warm_up,                                    //
                       "start_s", moment_json(model, model->steps.items[steps.items[0]].when.start),  //
                       "median_step_s", seconds_json(usual),                                          //
                       "gpu_step_s",
                       model->timed_work_count ? json_real(to_seconds(accounts->busy) / loop->count)
                                               : json_null(),                             //
                       "untraced_step_s", to_seconds(untraced) / loop->count,             //
                       "fixed_step_s", to_seconds(fixed) / loop->count,                   //
                       "brief", loop_is_brief(model, index),                              //
                       "slow_steps", slow_steps_json(analysis, &steps, usual, accounts),  //
                       "typical_step", typical_step(model, &steps, usual),                //
                       "series", series_of(model, &steps)));
  json_object_update_new(
      entry, json_pack("{s:o,s:f,s:o}", "end_s",
                       moment_json(model, model->steps.items[steps.items[steps.count - 1]].when.end),
                       "step_operations", operations_in(model, index) / loop->count, "slow_from_s",
                       seconds_json(least_slow_step(usual))));
  free(steps.items);
  return entry;
}

void add_loops(json_t *report, const Analysis *analysis, const Accounts *accounts) {
  const Model *model = analysis->model;
  json_t *loops = json_array();
  size_t *listed = allocate(model->loops.count, sizeof *listed);  // 1 + its place
  for (uint32_t index = 1; index < model->loops.count; index++) {
    const Loop *loop = &model->loops.items[index];
    if (loop->parent && (!listed[loop->parent] || !loop->count ||
                         LEAST_INNER_PART * loop->time < model->loops.items[loop->parent].time))
      continue;
    json_t *entry = loop->parent ? basics_of(model, loop) : main_loop_json(analysis, index, &accounts[index]);
    if (loop->parent) {
      json_object_set_new(entry, "inside", json_integer((json_int_t)listed[loop->parent] - 1));
      json_object_set_new(
          entry, "library_location",
          frame_location(loop->inner_site != loop->site ? trace_site_frame(model->trace, loop->inner_site)
                                                        : NULL));
    }
    json_array_append_new(loops, entry);
    listed[index] = json_array_size(loops);
  }
  json_t *longest = json_array_get(loops, longest_loop(model) - 1);
  json_object_set(report, "loop", longest ? longest : json_null());
  json_object_set_new(report, "loops", loops);
  free(listed);
}
