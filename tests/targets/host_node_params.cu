// Host nodes, added and captured, must give back the program's own function and data when asked, in a clone
// too, and follow each edit. Two graphs of one kernel run 15 and 5 times.
#include "target.h"

static void CUDART_CB add_one(void *total) { *static_cast<int *>(total) += 1; }
static void CUDART_CB add_hundred(void *total) { *static_cast<int *>(total) += 100; }

static cudaGraphNode_t host_node_of(cudaGraph_t graph) {
  cudaGraphNode_t nodes[2];
  size_t count = 2;
  CHECK(cudaGraphGetNodes(graph, nodes, &count));
  cudaGraphNodeType type;
  CHECK(cudaGraphNodeGetType(nodes[0], &type));
  return nodes[type != cudaGraphNodeTypeHost];
}

static void read_back(const char *label, cudaGraph_t graph, cudaHostNodeParams expected) {
  cudaHostNodeParams found = {};
  CHECK(cudaGraphHostNodeGetParams(host_node_of(graph), &found));
  printf("%s: function %s, data %s\n", label, found.fn == expected.fn ? "same" : "differs",
         found.userData == expected.userData ? "same" : "differs");
}

static void replay(cudaGraphExec_t executable, const int *total) {
  for (int i = 0; i < 5; i++) CHECK(cudaGraphLaunch(executable, nullptr));
  CHECK(cudaDeviceSynchronize());
  printf("total %d\n", *total);
}

static void added_node(int *counter) {
  int total = 0;
  cudaHostNodeParams one = {add_one, &total}, hundred = {add_hundred, &total};
  void *arguments[] = {&counter};
  cudaKernelNodeParams kernel = one_thread_node(reinterpret_cast<void *>(marker), arguments);
  cudaGraph_t graph, clone;
  cudaGraphNode_t first, host;
  CHECK(cudaGraphCreate(&graph, 0));
  CHECK(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &kernel));
  CHECK(cudaGraphAddHostNode(&host, graph, &first, 1, &one));
  read_back("added", graph, one);
  CHECK(cudaGraphClone(&clone, graph));
  CHECK(cudaGraphHostNodeSetParams(host, &hundred));
  read_back("edited", graph, hundred);
  read_back("cloned", clone, one);

  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph));
  replay(executable, &total);
  CHECK(cudaGraphExecHostNodeSetParams(executable, host, &one));
  replay(executable, &total);
  cudaGraphExecUpdateResultInfo result;
  CHECK(cudaGraphExecUpdate(executable, clone, &result));
  CHECK(cudaGraphDestroy(graph));
  CHECK(cudaGraphDestroy(clone));
  replay(executable, &total);
}

static void captured_node(int *counter) {
  int total = 0;
  cudaStream_t stream = new_stream();
  cudaGraph_t graph;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launch_markers(counter, 1, stream);
  CHECK(cudaLaunchHostFunc(stream, add_one, &total));
  CHECK(cudaStreamEndCapture(stream, &graph));
  read_back("captured", graph, {add_one, &total});
  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph));
  CHECK(cudaGraphDestroy(graph));
  replay(executable, &total);
}

int main() {
  int *counter = new_counter();
  added_node(counter);
  captured_node(counter);
  print_counter("kernels", counter);
}
