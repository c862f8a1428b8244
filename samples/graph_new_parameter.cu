// Fault: one kernel argument changes with each step, so the whole graph is captured and
// instantiated again.
// Fix: update that node of the executable graph.
#include "produce.h"

constexpr int STEPS = 160, NODES = 500;

static cudaGraph_t capture(cudaStream_t stream, int *boundary, int step) {
  cudaGraph_t graph;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));  // blame
  produce<<<GRID, BLOCK, 0, stream>>>(boundary, step, 2 * US);
  for (int n = 1; n < NODES; n++) spin<<<8, BLOCK, 0, stream>>>(3 * US);
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

static void set_step(cudaGraphExec_t exec, cudaGraphNode_t node, int *boundary, int step) {
  long long ns = 2 * US;
  void *args[] = {&boundary, &step, &ns};
  cudaKernelNodeParams params = {
      reinterpret_cast<void *>(produce), dim3(GRID), dim3(BLOCK), 0, args, nullptr};
  CHECK(cudaGraphExecKernelNodeSetParams(exec, node, &params));
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream = new_stream();
  int *boundary;
  CHECK(cudaMalloc(&boundary, BYTES));
  cudaGraph_t graph = capture(stream, boundary, 0);
  cudaGraphNode_t first;
  size_t roots = 1;
  CHECK(cudaGraphGetRootNodes(graph, &first, &roots));
  cudaGraphExec_t exec;
  CHECK(cudaGraphInstantiate(&exec, graph, 0));
  CHECK(cudaGraphLaunch(exec, stream));
  FINISH();

  double start = now();
  for (int step = 1; step <= STEPS; step++) {
    if (slow) {
      CHECK(cudaGraphExecDestroy(exec));
      CHECK(cudaGraphDestroy(graph));
      graph = capture(stream, boundary, step);       // blame
      CHECK(cudaGraphInstantiate(&exec, graph, 0));  // blame
    } else {
      set_step(exec, first, boundary, step);
    }
    CHECK(cudaGraphLaunch(exec, stream));
    FINISH();
  }
  printf("seconds=%.4f\n", now() - start);
}
