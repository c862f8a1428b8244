#include "analyzer/analysis/top_work.h"

#include "analyzer/findings/places.h"
#include "analyzer/model/rows.h"
#include "analyzer/software/operators.h"
#include "analyzer/util/fields.h"

enum { SHOWN = 5 };

// All runs of one kernel, or of graphs with the same contents.
typedef struct {
  uint32_t function;      // of a kernel
  uint32_t graph_call;    // of a graph: its first launch
  uint32_t longest_call;  // stands for its operator
  int64_t longest;
  size_t order;
  int64_t count, time;
  Map time_by_stack;
} Work;

typedef ARRAY(Work) Works;

typedef struct {
  const Model *model;
  Works works;

  Map number_by_key;
  Map graph_call_by_work;
  Map itemized;  // the graph launches that are counted as their kernels
} WorkSums;

static void add_run(WorkSums *sums, uint64_t key, Work first, uint32_t call, uint32_t stack, int64_t time) {
  int64_t *number = map_slot(&sums->number_by_key, key);
  if (!*number || !sums->works.count) {
    first.order = sums->works.count;
    ARRAY_PUSH(sums->works, first);
    *number = (int64_t)sums->works.count;
  }
  Work *work = &sums->works.items[*number - 1];
  if (time >= work->longest) {
    work->longest = time;
    work->longest_call = call;
  }
  work->count++;
  work->time += time;
  *map_slot(&work->time_by_stack, stack) += time;
}

static void add_kernel_run(WorkSums *sums, uint32_t function, uint32_t call, uint32_t stack, int64_t time) {
  add_run(sums, model_function(sums->model, function)->twin, (Work){.function = function}, call, stack, time);
}

static void take_graph_launch(void *context, Row row) {
  WorkSums *sums = context;
  uint32_t call = model_call_by_id(sums->model, row_int(row, 0));
  if (call && call_in_scope(&sums->model->calls.items[call]))
    *map_slot(&sums->graph_call_by_work, (uint64_t)row_int(row, 1)) = call;
}

static void take_node_run(void *context, Row row) {
  WorkSums *sums = context;
  const Model *model = sums->model;
  const int64_t *index = map_find(&sums->graph_call_by_work, (uint64_t)row_int(row, 0));
  if (!index) return;
  const Call *call = &model->calls.items[*index];
  *map_slot(&sums->itemized, (uint64_t)*index) = 1;
  add_kernel_run(sums, row_id(row, 1), (uint32_t)*index, row_id(row, 2) ? row_id(row, 2) : call->blamed_stack,
                 model_duration(row_int(row, 3)));
}

static void add_graph_nodes(WorkSums *sums) {
  sqlite3 *db = trace_db(sums->model->trace);
  rows_visit(db, "id, work_id",
             "call_log WHERE work_id > 0 AND api_id IN (SELECT id FROM apis WHERE kind = 'graph-launch')",
             take_graph_launch, sums);
  rows_visit(db, "work_id, function_id, stack_id, duration_ns", "node_runs WHERE kind = 'kernel'",
             take_node_run, sums);
}

static Works sum_work(const Model *model) {
  WorkSums sums = {.model = model};
  if (model->graph_nodes_timed && model->kind_counts[KIND_GRAPH_LAUNCH]) add_graph_nodes(&sums);
  for (uint32_t index = 1; index < model->ops.count; index++) {
    const Op *op = &model->ops.items[index];
    const Call *call = &model->calls.items[op->call];
    if (!op->timed || op->waits_for_peer || !call_in_scope(call)) continue;
    if (op->kind == OP_KERNEL)
      add_kernel_run(&sums, call_shape(model, op->call)->function, op->call, call->blamed_stack,
                     op_duration(op));
    if (op->kind == OP_GRAPH && !map_find(&sums.itemized, op->call))
      add_run(&sums, UINT64_C(1) << 32 | call->detail, (Work){.graph_call = op->call}, op->call,
              call->blamed_stack, op_duration(op));
  }

  map_free(&sums.number_by_key);
  map_free(&sums.graph_call_by_work);
  map_free(&sums.itemized);
  return sums.works;
}

static json_t *work_json(const Model *model, const Work *work) {
  bool is_graph = work->graph_call != 0;
  uint32_t nodes = is_graph ? call_graph(model, work->graph_call)->node_count : 0;
  json_t *name = is_graph ? json_formatted("graph of %u node%s", nodes, nodes == 1 ? "" : "s")
                          : json_text("an unknown kernel");
  json_t *entry = json_pack(
      "{s:s,s:o,s:n,s:I,s:o,s:o}", "kind", is_graph ? "graph" : "kernel", "name", name, "mangled_name",
      "count", (json_int_t)work->count, "seconds", seconds_json(work->time), "location",
      site_location(model->trace, heaviest_stack(model->trace, &work->time_by_stack, NULL, 0)));
  json_object_set_new(entry, "operator", json_text(call_operator(model, work->longest_call)));
  json_object_set(entry, "short_name", name);
  const KernelFunction *kernel = model_function(model, work->function);
  if (is_graph || !kernel->twin) return entry;
  json_object_set_new(entry, "name", json_text(kernel->name));
  json_object_set_new(entry, "short_name", json_text(readable_kernel(kernel->name).text));
  json_object_set_new(entry, "mangled_name", json_text(kernel->mangled_name));
  return entry;
}

static int longest_first(const void *a, const void *b) {
  const Work *left = a, *right = b;
  return left->time != right->time ? COMPARE(right->time, left->time) : COMPARE(left->order, right->order);
}

void add_top_gpu_work(json_t *report, const Model *model) {
  Works works = sum_work(model);
  ARRAY_SORT(works, longest_first);
  json_t *list = json_array();
  double total_s = 0;
  for (size_t i = 0; i < works.count; i++) {
    total_s += (double)works.items[i].time * 1e-9;
    if (i < SHOWN) json_array_append_new(list, work_json(model, &works.items[i]));
    map_free(&works.items[i].time_by_stack);
  }
  free(works.items);
  json_object_set_new(report, "top_gpu_work", list);
  json_object_set_new(report, "gpu_work_s", json_real(total_s));
}
