// Builds a graph of one kernel and a child graph of two, and launches it five times each: as built, as a
// clone whose original is gone, after a whole-graph update, and after one node was edited in place.
#include "target.h"

static cudaGraphNode_t add_marker(cudaGraph_t graph, int *counter) {
  void *arguments[] = {&counter};
  cudaKernelNodeParams parameters = one_thread_node(reinterpret_cast<void *>(marker), arguments);
  cudaGraphNode_t node;
  CHECK(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters));
  return node;
}

static cudaGraph_t build(int *counter, cudaGraphNode_t *first) {
  cudaGraph_t graph, child;
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphCreate(&child, 0));
  add_marker(child, counter);
  add_marker(child, counter);
  *first = add_marker(graph, counter);
  cudaGraphNode_t nested;
  CHECK(cudaGraphAddChildGraphNode(&nested, graph, first, 1, child));
  CHECK(cudaGraphDestroy(child));
  return graph;
}

static void replay(cudaGraphExec_t executable, const char *label, const int *counter) {
  for (int i = 0; i < 5; i++) CHECK(cudaGraphLaunch(executable, nullptr));
  print_counter(label, counter);
}

int main() {
  int *counter = new_counter(), *updated = new_counter(), *edited = new_counter();
  cudaGraphNode_t first, other;
  cudaGraph_t graph = build(counter, &first), clone;
  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph));
  replay(executable, "as built", counter);

  CHECK(cudaGraphClone(&clone, graph));
  CHECK(cudaGraphNodeFindInClone(&first, first, clone));
  CHECK(cudaGraphExecDestroy(executable));
  CHECK(cudaGraphDestroy(graph));
  CHECK(cudaGraphInstantiate(&executable, clone));
  replay(executable, "cloned", counter);

  cudaGraphExecUpdateResultInfo result;
  CHECK(cudaGraphExecUpdate(executable, build(updated, &other), &result));
  replay(executable, "updated", updated);

  void *arguments[] = {&edited};
  cudaKernelNodeParams parameters = one_thread_node(reinterpret_cast<void *>(marker), arguments);
  CHECK(cudaGraphExecKernelNodeSetParams(executable, first, &parameters));
  replay(executable, "edited", edited);
}
