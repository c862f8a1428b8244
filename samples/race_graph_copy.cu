// Fault: a graph's output is downloaded on another stream while the graph is still running.
// Fix: the download's stream waits for an event.
#include "produce.h"

constexpr int STEPS = 80;

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t computing = new_stream(), downloading = new_stream();
  cudaEvent_t computed = new_event();
  int *result, *fetched, wrong = 0;
  CHECK(cudaMalloc(&result, BYTES));
  CHECK(cudaMallocHost(&fetched, BYTES));
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  CHECK(cudaStreamBeginCapture(computing, cudaStreamCaptureModeThreadLocal));
  produce<<<GRID, BLOCK, 0, computing>>>(result, 0, 10 * US);  // blame
  produce<<<GRID, BLOCK, 0, computing>>>(result, 1, 5 * MS);   // blame
  CHECK(cudaStreamEndCapture(computing, &graph));
  CHECK(cudaGraphInstantiate(&exec, graph, 0));
  CHECK(cudaGraphLaunch(exec, computing));
  FINISH();

  double start = now();
  for (int step = 0; step < STEPS; step++) {
    CHECK(cudaGraphLaunch(exec, computing));  // blame
    CHECK(cudaEventRecord(computed, computing));
    host_work(0.001);
    if (!slow) CHECK(cudaStreamWaitEvent(downloading, computed, 0));
    CHECK(cudaMemcpyAsync(fetched, result, BYTES, cudaMemcpyDeviceToHost, downloading));  // blame
    FINISH();
    wrong += fetched[0] != 1;
  }
  printf("wrong=%d\nseconds=%.4f\n", wrong, now() - start);
}
