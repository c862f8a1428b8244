// The GPU's work, under the stacks that launched it, or for a backward pass that caused it.
#include "analyzer/model/passes.h"
#include "analyzer/model/rows.h"
#include "analyzer/profile/weights.h"
#include "analyzer/software/operators.h"
#include "analyzer/util/words.h"

typedef struct {
  Weights *weights;
  Map by_function, by_graph;  // labels
  Map itemized;               // the graph launches that are counted as their nodes
} WorkWeigher;

static uint32_t kernel_label(WorkWeigher *weigher, uint32_t function) {
  Labels *labels = weigher->weights->labels;
  int64_t *label = map_slot(&weigher->by_function, function);
  const char *name = model_function(labels->model, function)->name;
  if (!*label)
    *label = label_of(labels, LABEL_GPU_WORK, *name ? readable_kernel(name).text : "an unknown kernel", NULL);
  return (uint32_t)*label;
}

static uint32_t work_label(WorkWeigher *weigher, const Op *op) {
  Labels *labels = weigher->weights->labels;
  if (op->kind == OP_KERNEL) return kernel_label(weigher, call_shape(labels->model, op->call)->function);
  if (op->kind != OP_GRAPH)
    return lasting_label(weigher->weights, LABEL_GPU_WORK, op->kind == OP_COPY ? "copy" : "memset");
  uint32_t nodes = call_graph(labels->model, op->call)->node_count;
  int64_t *label = map_slot(&weigher->by_graph, nodes);
  if (!*label)
    *label = label_of(labels, LABEL_GPU_WORK, words("graph of %u node%s", nodes, nodes == 1 ? "" : "s").text,
                      NULL);
  return (uint32_t)*label;
}

static void take_node_run(void *context, Row row) {
  WorkWeigher *weigher = context;
  Weights *weights = weigher->weights;
  const Model *model = weights->labels->model;
  uint32_t call = model_call_by_id(model, row_int(row, 0)), stack = row_id(row, 2);
  if (!call) return;
  *map_slot(&weigher->itemized, call) = 1;
  uint32_t leaf = row_id(row, 1) ? kernel_label(weigher, row_id(row, 1))
                                 : label_of(weights->labels, LABEL_GPU_WORK, row_text(row, 5), NULL);
  Place place = place_of_call(weights, call, leaf);
  if (stack) place.stacks = (StackPair){.own = stack};
  const char *operator_name = trace_resolve(model->trace, stack)->operator_name;
  if (operator_name) place.operator_label = lasting_label(weights, LABEL_OPERATOR, operator_name);
  int64_t start = model_time(model, row_int(row, 3));
  weights_add(weights, place, (Interval){start, start + model_duration(row_int(row, 4))});
}

static Place place_of_work(WorkWeigher *weigher, const Op *op) {
  const Model *model = weigher->weights->labels->model;
  uint32_t cause = call_cause(model, op->call);
  Place place = place_of_call(weigher->weights, cause, work_label(weigher, op));
  if (cause == op->call) return place;
  place.backward_label = lasting_label(weigher->weights, LABEL_OPERATOR, pass_name(PASS_BACKWARD));
  // A function with its own gradient is the cause as a whole, and not by its last call.
  if (call_traits(model, op->call).flags & TRAIT_OWN_GRADIENT) {
    place.operator_label = 0;
    place.stacks.ends_at_own_gradient = true;
  }
  return place;
}

void weigh_gpu_work(Weights *weights) {
  const Model *model = weights->labels->model;
  WorkWeigher weigher = {.weights = weights};
  if (model->graph_nodes_timed)
    rows_visit(trace_db(model->trace), "c.id, n.function_id, n.stack_id, n.start_ns, n.duration_ns, n.kind",
               "node_runs n JOIN (SELECT work_id, min(id) AS id FROM call_log"
               " WHERE work_id IN (SELECT work_id FROM node_runs) GROUP BY work_id) c USING (work_id)"
               " WHERE n.start_ns > 0",
               take_node_run, &weigher);
  for (const Op *op = model->ops.items + 1; op < model->ops.items + model->ops.count; op++)
    if (op->timed && op_is_work(op) && !op->waits_for_peer && !map_find(&weigher.itemized, op->call))
      weights_add(weights, place_of_work(&weigher, op), (Interval){op->start, op->end});
  map_free(&weigher.by_function);
  map_free(&weigher.by_graph);
  map_free(&weigher.itemized);
}
