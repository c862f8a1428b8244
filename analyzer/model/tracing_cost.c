#include "analyzer/model/tracing_cost.h"

enum {
  CUPTI_CALL_NS = 1000,
  CUPTI_NEW_NODE_NS = 1100,  // from the capture to the first launch, charged to the instantiation

  CUPTI_WHOLE_GRAPH_NODE_NS = 320,
  CUPTI_TIMED_NODE_NS = 1900,
  CUPTI_TIMED_NODE_GPU_NS = 200,
};

int64_t tracing_in_call(const Model *model, uint32_t index) {
  const Call *call = &model->calls.items[index];
  if (call->start >= model->cupti_until) return 0;
  if (call->kind == KIND_GRAPH_INSTANTIATE)
    return (int64_t)call_graph(model, index)->node_count * CUPTI_NEW_NODE_NS;
  if (!op_is_work(&model->ops.items[call->op])) return 0;
  if (call->kind != KIND_GRAPH_LAUNCH) return CUPTI_CALL_NS;
  int64_t nodes = call_graph(model, index)->node_count;
  return CUPTI_CALL_NS + nodes * (model->graph_nodes_timed ? CUPTI_TIMED_NODE_NS : CUPTI_WHOLE_GRAPH_NODE_NS);
}

int64_t tracing_in_op(const Model *model, uint32_t index) {
  const Op *op = &model->ops.items[index];
  if (op->kind != OP_GRAPH || !model->graph_nodes_timed) return 0;
  return earlier(op_duration(op) / 2,
                 (int64_t)call_graph(model, op->call)->node_count * CUPTI_TIMED_NODE_GPU_NS);
}
