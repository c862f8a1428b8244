// Fault: a graph has a host node between its two kernels, which writes a log entry for 4 ms.
// Fix: the node only wakes a worker thread.
#include "workers.h"

constexpr int STEPS = 80;

static void CUDART_CB write_log(void *) { host_work(0.004); }

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream = new_stream();
  Workers loggers(2, write_log);
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  spin<<<GRID, BLOCK, 0, stream>>>(3 * MS);
  CHECK(cudaLaunchHostFunc(stream, slow ? write_log : Workers::notify, &loggers));  // blame
  spin<<<GRID, BLOCK, 0, stream>>>(2 * MS);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&exec, graph, 0));
  CHECK(cudaGraphLaunch(exec, stream));
  FINISH();

  double start = now();
  for (int step = 0; step < STEPS; step++) CHECK(cudaGraphLaunch(exec, stream));  // blame
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
