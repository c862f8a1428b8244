// Fault: the step number is an argument of every node, and each step instantiates a new graph for it.
// Fix: update the executable graph.
#include "common.h"

constexpr int STEPS = 300, NODES = 150;

__global__ void advance(float *state, int step) { state[threadIdx.x] += step; }

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  float *state;
  CHECK(cudaMalloc(&state, BLOCK * sizeof(float)));
  advance<<<1, BLOCK, 0, stream>>>(state, 0);
  FINISH();

  double start = now();
  cudaGraphExec_t exec = nullptr;
  for (int step = 0; step < STEPS; step++) {
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    for (int n = 0; n < NODES; n++) advance<<<1, BLOCK, 0, stream>>>(state, step);
    CHECK(cudaStreamEndCapture(stream, &graph));
    if (slow || !exec) {
      if (exec) CHECK(cudaGraphExecDestroy(exec));
      CHECK(cudaGraphInstantiate(&exec, graph, 0));  // blame
    } else {
      cudaGraphExecUpdateResultInfo result;
      CHECK(cudaGraphExecUpdate(exec, graph, &result));
    }
    CHECK(cudaGraphDestroy(graph));
    CHECK(cudaGraphLaunch(exec, stream));
    spin<<<GRID, BLOCK, 0, stream>>>(500 * US);
    CHECK(cudaStreamSynchronize(stream));
  }
  printf("seconds=%.4f\n", now() - start);
}
