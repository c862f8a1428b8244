// A graph runs one marker kernel, then a loop that the GPU itself repeats seven times. Ten launches. The
// loop's kernel has another name, since only the GPU knows how often it ran.
#include "target.h"

__global__ void loop_body(cudaGraphConditionalHandle again, int *rounds) {
  cudaGraphSetConditional(again, ++*rounds % 7 != 0);
}

int main() {
  int *counter = new_counter(), *rounds = new_counter();
  cudaGraph_t graph;
  cudaGraphNode_t first, loop, body;
  CHECK(cudaGraphCreate(&graph, 0));
  void *marker_arguments[] = {&counter};
  cudaKernelNodeParams kernel = one_thread_node(reinterpret_cast<void *>(marker), marker_arguments);
  CHECK(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &kernel));

  cudaGraphConditionalHandle again;
  CHECK(cudaGraphConditionalHandleCreate(&again, graph, 1, cudaGraphCondAssignDefault));
  cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
  parameters.conditional.handle = again;
  parameters.conditional.type = cudaGraphCondTypeWhile;
  parameters.conditional.size = 1;
  CHECK(cudaGraphAddNode(&loop, graph, &first, nullptr, 1, &parameters));
  void *body_arguments[] = {&again, &rounds};
  kernel = one_thread_node(reinterpret_cast<void *>(loop_body), body_arguments);
  CHECK(cudaGraphAddKernelNode(&body, parameters.conditional.phGraph_out[0], nullptr, 0, &kernel));

  cudaGraphExec_t executable;
  CHECK(cudaGraphInstantiate(&executable, graph));
  for (int i = 0; i < 10; i++) CHECK(cudaGraphLaunch(executable, nullptr));
  print_counter("kernels", counter);
  print_counter("rounds", rounds);
}
