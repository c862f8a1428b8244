#include <string.h>

#include "analyzer/model/build.h"
#include "analyzer/model/capacity.h"

void visit_table(Builder *builder, const char *columns, const char *source, RowVisitor visit) {
  if (!rows_visit(trace_db(builder->model->trace), columns, source, visit, builder))
    builder->model->damaged = true;
}

Interval row_interval(const Model *model, Row row, int start_column) {
  int64_t start = model_time(model, row_int(row, start_column));
  return (Interval){start, start + model_duration(row_int(row, start_column + 1))};
}

static void take_origin(void *context, Row row) {
  Model *model = ((Builder *)context)->model;
  if (model->origin <= 0) model->origin = row_int(row, 0);
}

static void load_meta(Builder *builder) {
  Model *model = builder->model;
  const char *mode = trace_meta(model->trace, "mode");
  if (mode && strcmp(mode, "light") == 0) model->mode = MODE_LIGHT;
  if (mode && strcmp(mode, "events") == 0) model->mode = MODE_EVENTS;
  if (mode && strcmp(mode, "watch") == 0) model->mode = MODE_WATCH;
  model->graph_nodes_timed = trace_meta_int(model->trace, "graph_nodes", 0) != 0;
  model->hook_cost_ns = earlier(MILLISECOND, model_duration(trace_meta_int(model->trace, "hook_cost_ns", 0)));
  model->origin = trace_meta_int(model->trace, "started_ns", 0);
  visit_table(builder, "start_ns", "(SELECT start_ns FROM main.call_log LIMIT 1)", take_origin);
  model->origin = later(1, earlier(model->origin, INT64_MAX / 8));
}

static Model *model_new(Trace *trace) {
  Model *model = allocate(1, sizeof *model);
  model->trace = trace;
  model->samples = sample_store_new(model);
  model->passes = passes_new();
  model->operators = operators_new(model);
  model->holdings = holding_store_new();
  ARRAY_PUSH(model->calls, (Call){0});
  ARRAY_PUSH(model->extras, (CallExtra){0});
  ARRAY_PUSH(model->ops, (Op){0});
  ARRAY_PUSH(model->edges, (Edge){0});
  ARRAY_PUSH(model->threads, (Thread){.name = format_text("%s", "")});
  ARRAY_PUSH(model->streams, (Stream){0});
  ARRAY_PUSH(model->functions, (KernelFunction){.name = ""});
  ARRAY_PUSH(model->loops, (Loop){0});
  ARRAY_PUSH(model->steps, (Step){0});
  ARRAY_PUSH(model->shapes, (Shape){0});
  ARRAY_PUSH(model->graphs, (GraphContents){0});
  ARRAY_PUSH(model->api_names, format_text("an unknown call"));
  return model;
}

static void measure_run(Model *model) {
  model->start = model->end = model->calls.count > 1 ? model->calls.items[1].start : model->origin;
  for (size_t i = 1; i < model->calls.count; i++) model->end = later(model->end, model->calls.items[i].end);
  for (size_t i = 1; i < model->ops.count; i++) {
    const Op *op = &model->ops.items[i];
    model->end = later(model->end, op->end);
    if (op->timed && op_is_work(op) && !op->waits_for_peer)
      intervals_add(&model->devices.items[model->streams.items[op->stream].device].busy,
                    (Interval){op->start, op->end});
  }
}

// Most programs use one device, whose intervals then need no copy.
static void merge_busy_time(Model *model) {
  model->busy = &model->busy_on_several;
  size_t used = 0;
  for (size_t i = 0; i < model->devices.count; i++) {
    intervals_merge(&model->devices.items[i].busy);
    used += model->devices.items[i].busy.count > 0;
  }
  for (size_t i = 0; i < model->devices.count; i++) {
    const Intervals *busy = &model->devices.items[i].busy;
    if (used == 1 && busy->count) model->busy = busy;
    for (size_t at = 0; used > 1 && at < busy->count; at++)
      intervals_add(&model->busy_on_several, busy->items[at]);
  }
  intervals_merge(&model->busy_on_several);
}

Model *model_load(Trace *trace, const ModelOptions *options, Error *error) {
  Model *model = model_new(trace);
  Builder builder = {.model = model};
  load_meta(&builder);
  load_tables(&builder);
  load_calls(&builder, options->parallel);
  load_callbacks(&builder);
  link_ops(&builder);
  free(builder.work_times.items);
  link_callbacks(model);
  load_windows(&builder);
  load_host_time(&builder);
  blame_foreign_calls(model);
  link_threads(model);
  measure_run(model);
  add_work_from_pauses(model);
  merge_busy_time(model);
  capacity_calibrate(model);

  bool selected = select_scope(&builder, options, error);
  if (selected) {
    find_loops(model);
    load_history(&builder);
    mark_outside_waits(model);
  }
  map_free(&builder.api_by_id);
  map_free(&builder.device_by_ordinal);
  map_free(&builder.context_by_id);
  map_free(&builder.function_by_name);
  map_free(&builder.shape_by_contents);
  map_free(&builder.repeated_shapes);
  if (selected) return model;
  model_free(model);
  return NULL;
}

void model_free(Model *model) {
  if (!model) return;
  for (size_t i = 0; i < model->threads.count; i++) {
    free(model->threads.items[i].name);
    free(model->threads.items[i].calls.items);
  }
  for (size_t i = 0; i < model->devices.count; i++) {
    free(model->devices.items[i].name);
    free(model->devices.items[i].busy.items);
  }
  for (size_t i = 0; i < model->graphs.count; i++) {
    free(model->graphs.items[i].recorded_events.items);
    free(model->graphs.items[i].awaited_events.items);
  }
  for (size_t i = 0; i < model->loops.count; i++) {
    free(model->loops.items[i].when.items);
    free(model->loops.items[i].runs.items);
    free(model->loops.items[i].turn_starts.items);
  }
  for (size_t i = 0; i < model->api_names.count; i++) free(model->api_names.items[i]);
  void *arrays[] = {model->busy_on_several.items, model->scope.items,       model->turn_starts.items,
                    model->calls.items,           model->extras.items,      model->ops.items,
                    model->edges.items,           model->threads.items,     model->streams.items,
                    model->devices.items,         model->callbacks.items,   model->waits.items,
                    model->wakes.items,           model->own_times.items,   model->api_names.items,
                    model->shapes.items,          model->graphs.items,      model->windows.items,
                    model->host_scope.items,      model->resumptions.items, model->functions.items,
                    model->loops.items,           model->steps.items};
  for (size_t i = 0; i < COUNT_OF(arrays); i++) free(arrays[i]);
  Map *maps[] = {&model->queued_behind, &model->thread_by_id, &model->stream_by_id,
                 &model->shape_by_id,   &model->graph_by_id,  &model->function_by_id};
  for (size_t i = 0; i < COUNT_OF(maps); i++) map_free(maps[i]);
  strings_free(&model->names);
  operators_free(model->operators);
  sample_store_free(model->samples);
  passes_free(model->passes);
  history_free(model->history);
  holding_store_free(model->holdings);
  free(model);
}
