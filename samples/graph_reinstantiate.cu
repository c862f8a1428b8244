// Fault: every step captures, instantiates and destroys an identical graph.
// Fix: build the graph once and launch it again.
#include "common.h"

constexpr int STEPS = 150, NODES = 400;

static cudaGraphExec_t build_graph(cudaStream_t stream) {
  cudaGraph_t graph;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  for (int n = 0; n < NODES; n++) spin<<<1, BLOCK, 0, stream>>>(3 * US);
  CHECK(cudaStreamEndCapture(stream, &graph));
  cudaGraphExec_t exec;
  CHECK(cudaGraphInstantiate(&exec, graph, 0));  // blame
  CHECK(cudaGraphDestroy(graph));
  return exec;
}

static void run_step(cudaGraphExec_t exec, cudaStream_t stream) {
  CHECK(cudaGraphLaunch(exec, stream));
  CHECK(cudaStreamSynchronize(stream));
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  cudaGraphExec_t kept = build_graph(stream);
  run_step(kept, stream);
  FINISH();

  double start = now();
  for (int step = 0; step < STEPS; step++) {
    if (slow) {
      cudaGraphExec_t fresh = build_graph(stream);  // blame
      run_step(fresh, stream);
      CHECK(cudaGraphExecDestroy(fresh));
    } else {
      run_step(kept, stream);
    }
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
