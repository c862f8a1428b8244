#include "analyzer/analysis/top_work.h"

#include "analyzer/analysis/places.h"
#include "analyzer/model/rows.h"
#include "analyzer/util/fields.h"

enum { SHOWN = 5 };

// All launches of one kernel, or of graphs with the same contents.
typedef struct {
  uint32_t first_op;
  int64_t count, time;
  Map time_by_stack;
} Work;

typedef ARRAY(Work) Works;

static void take_twin(void *context, Row row) { *map_slot(context, row_id(row, 0)) = row_id(row, 1); }

static Works sum_work(const Model *model) {
  // A kernel has a row for each time its module was loaded.
  Map first_twin = {0}, number_by_key = {0};
  rows_visit(trace_db(model->trace), "id, first",
             "(SELECT id, min(id) OVER (PARTITION BY name) AS first FROM kernel_functions) WHERE id != first",
             take_twin, &first_twin);
  Works works = {0};
  for (uint32_t index = 1; index < model->ops.count; index++) {
    const Op *op = &model->ops.items[index];
    const Call *call = &model->calls.items[op->call];
    if ((op->kind != OP_KERNEL && op->kind != OP_GRAPH) || !op->timed || op->waits_for_peer ||
        !call_in_scope(call))
      continue;
    uint64_t key =
        op->kind == OP_KERNEL ? call_shape(model, op->call)->function : UINT64_C(1) << 32 | call->detail;
    const int64_t *twin = map_find(&first_twin, key);
    int64_t *number = map_slot(&number_by_key, twin ? (uint64_t)*twin : key);
    if (!*number || !works.count) {
      ARRAY_PUSH(works, (Work){.first_op = index});
      *number = (int64_t)works.count;
    }
    Work *work = &works.items[*number - 1];
    work->count++;
    work->time += op_duration(op);
    *map_slot(&work->time_by_stack, call->blamed_stack) += op_duration(op);
  }
  map_free(&first_twin);
  map_free(&number_by_key);
  return works;
}

static void take_names(void *context, Row row) {
  json_object_set_new(context, "name", json_text(row_text(row, 0)));
  json_object_set_new(context, "mangled_name", json_text(row_is_null(row, 1) ? NULL : row_text(row, 1)));
}

static json_t *work_json(const Model *model, const Work *work) {
  const Op *op = &model->ops.items[work->first_op];
  bool is_graph = op->kind == OP_GRAPH;
  uint32_t nodes = call_graph(model, op->call)->node_count;
  json_t *name = is_graph ? json_formatted("graph of %u node%s", nodes, nodes == 1 ? "" : "s")
                          : json_text("an unknown kernel");
  json_t *entry = json_pack(
      "{s:s,s:o,s:n,s:I,s:o,s:o}", "kind", is_graph ? "graph" : "kernel", "name", name, "mangled_name",
      "count", (json_int_t)work->count, "seconds", seconds_json(work->time), "location",
      site_location(model->trace, heaviest_stack(model->trace, &work->time_by_stack, NULL, 0)));
  if (is_graph) return entry;
  char *source = format_text("kernel_functions WHERE id = %u", call_shape(model, op->call)->function);
  rows_visit(trace_db(model->trace), "name, mangled_name", source, take_names, entry);
  free(source);
  return entry;
}

static int longest_first(const void *a, const void *b) {
  const Work *left = a, *right = b;
  return left->time != right->time ? COMPARE(right->time, left->time)
                                   : COMPARE(left->first_op, right->first_op);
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
