// Executable graphs. Each is a clone of its graph, with a handle of another type.
#include <signal.h>

#include "tests/sim/driver/driver.h"

static const int64_t INSTANTIATE_NS = 100 * US, INSTANTIATE_NODE_NS = 20 * US;

static CUresult instantiate(CUgraphExec *executable, CUgraph graph) {
  CHECK_HANDLE(graph, GRAPH);
  spend(INSTANTIATE_NS + INSTANTIATE_NODE_NS * (int64_t)graph->nodes.count);
  CUgraph clone = graph_clone(graph, EXEC);
  if (profiler_wants(ACTIVITY_GRAPH)) clone->timed_by = profiler_session();
  return ANSWER(executable, (CUgraphExec)clone);
}

static bool same_topology(CUgraph old, CUgraph new) {
  if (old->nodes.count != new->nodes.count) return false;
  for (size_t i = 0; i < old->nodes.count; i++) {
    CUgraphNode a = old->nodes.items[i], b = new->nodes.items[i];
    if (a->work.type != b->work.type || a->dependencies.count != b->dependencies.count) return false;
    for (size_t j = 0; j < a->dependencies.count; j++)
      if (node_index(a->dependencies.items[j]) != node_index(b->dependencies.items[j])) return false;
  }
  return true;
}

static CUresult update(CUgraph executable, CUgraph graph, CUgraphExecUpdateResult *outcome) {
  CHECK_HANDLE(executable, EXEC);
  CHECK_HANDLE(graph, GRAPH);
  *outcome = CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
  if (!same_topology(executable, graph)) return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
  for (size_t i = 0; i < graph->nodes.count; i++)
    TRY(node_set(executable->nodes.items[i], &((CUgraphNode)graph->nodes.items[i])->work));
  return ANSWER(outcome, CU_GRAPH_EXEC_UPDATE_SUCCESS);
}

static Op *run_graph(CUgraph graph, Op *begin, CUstream stream);

static Op *run_node(CUgraphNode node, Op *begin, CUstream stream) {
  if (node->run) return node->run;
  Op *op = op_new(0, 0);
  op_follow(op, begin);
  for (size_t i = 0; i < node->dependencies.count; i++)
    op_follow(op, run_node(node->dependencies.items[i], begin, stream));
  work_apply(op, &node->work, stream, node);
  node->run = op_commit(op);
  if (node->work.type == CU_GRAPH_NODE_TYPE_GRAPH) {
    node->run = op_commit(run_graph(node->work.graph.graph, op, stream));
    op_release(op);
  }
  return node->run;
}

// Returns an uncommitted operation that follows every node.
static Op *run_graph(CUgraph graph, Op *begin, CUstream stream) {
  Op *end = op_new(0, 0);
  op_follow(end, begin);
  for (size_t i = 0; i < graph->nodes.count; i++)
    op_follow(end, run_node(graph->nodes.items[i], begin, stream));
  for (size_t i = 0; i < graph->nodes.count; i++) op_assign(&((CUgraphNode)graph->nodes.items[i])->run, NULL);
  return end;
}

static CUresult launch(CUgraph executable, CUstream stream) {
  CHECK_HANDLE(executable, EXEC);
  TRY(stream_use(&stream));
  if (stream->capture)
    return capture_work(stream, &(Work){.type = CU_GRAPH_NODE_TYPE_GRAPH, .graph.graph = executable});
  // As under CUPTI 13.0.
  if (!executable->timed_by &&
      (profiler_wants(ACTIVITY_GRAPH) || stream->object.context->always_times_graphs))
    raise(SIGSEGV);
  if (executable->timed_by && executable->timed_by != profiler_session()) return CUDA_ERROR_ILLEGAL_ADDRESS;
  if (!executable->was_launched && this_call->profiler && this_call->profiler->spoils_first_launches())
    return CUDA_ERROR_LAUNCH_FAILED;
  executable->was_launched = true;
  stream_reserve_slot(stream);
  spend(settings.launch_ns);
  Op *begin = op_commit(stream_op(stream, 0));
  stream_append(stream, run_graph(executable, begin, stream));
  stream_fill_slot(stream);
  Activity activity = activity_on(stream, ACTIVITY_GRAPH, begin, stream->last);
  activity.graph = executable->object.id;
  report_activity(activity);
  op_release(begin);
  return CUDA_SUCCESS;
}

#define EDIT(work) IF_VALID(executable, EXEC, node_set(graph_find_clone((CUgraph)executable, node), work))

CONTEXT_API(cuGraphInstantiate_v2,
            (CUgraphExec * executable, CUgraph graph, CUgraphNode *culprit, char *log, size_t size),
            instantiate(executable, graph))
CONTEXT_API(cuGraphInstantiateWithFlags, (CUgraphExec * executable, CUgraph graph, unsigned long long flags),
            instantiate(executable, graph))
STREAM_API(cuGraphInstantiateWithParams,
           (CUgraphExec * executable, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *options),
           instantiate(executable, graph))
API(cuGraphExecUpdate,
    (CUgraphExec executable, CUgraph graph, CUgraphNode *culprit, CUgraphExecUpdateResult *outcome),
    update((CUgraph)executable, graph, outcome))
API(cuGraphExecUpdate_v2, (CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo *outcome),
    update((CUgraph)executable, graph, &outcome->result))
API(cuGraphExecKernelNodeSetParams_v2,
    (CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel),
    EDIT(KERNEL_WORK(kernel)))
API(cuGraphExecHostNodeSetParams,
    (CUgraphExec executable, CUgraphNode node, const CUDA_HOST_NODE_PARAMS *host),
    EDIT(HOST_WORK(host->fn, host->userData)))
API(cuGraphExecNodeSetParams, (CUgraphExec executable, CUgraphNode node, Work *work), EDIT(work))
API(cuGraphExecDestroy, (CUgraphExec executable),
    IF_VALID(executable, EXEC, (graph_free((CUgraph)executable), CUDA_SUCCESS)))
STREAM_API(cuGraphUpload, (CUgraphExec executable, CUstream stream),
           IF_VALID(executable, EXEC, stream_use(&stream)))
STREAM_API(cuGraphLaunch, (CUgraphExec executable, CUstream stream), launch((CUgraph)executable, stream))
