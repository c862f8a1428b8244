// Fault: a captured graph forks too early, so its download does not wait for the kernel that fills the
// buffer. Fix: fork after the kernel.
#include "../../../samples/produce.h"

constexpr int STEPS = 80;

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t computing = new_stream(), downloading = new_stream();
  cudaEvent_t forked = new_event(), joined = new_event();
  int *result, *fetched, wrong = 0;
  CHECK(cudaMalloc(&result, BYTES));
  CHECK(cudaMallocHost(&fetched, BYTES));
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  CHECK(cudaStreamBeginCapture(computing, cudaStreamCaptureModeThreadLocal));
  CHECK(cudaMemsetAsync(result, 0, BYTES, computing));
  if (slow) CHECK(cudaEventRecord(forked, computing));
  produce<<<GRID, BLOCK, 0, computing>>>(result, 1, 5 * MS);  // @write
  if (!slow) CHECK(cudaEventRecord(forked, computing));
  CHECK(cudaStreamWaitEvent(downloading, forked, 0));
  CHECK(cudaMemcpyAsync(fetched, result, BYTES, cudaMemcpyDeviceToHost, downloading));  // @read
  CHECK(cudaEventRecord(joined, downloading));
  CHECK(cudaStreamWaitEvent(computing, joined, 0));
  CHECK(cudaStreamEndCapture(computing, &graph));
  CHECK(cudaGraphInstantiate(&exec, graph, 0));

  double start = now();
  for (int step = 0; step < STEPS; step++) {
    CHECK(cudaGraphLaunch(exec, computing));
    FINISH();
    wrong += fetched[0] != 1;
  }
  printf("wrong=%d\nseconds=%.4f\n", wrong, now() - start);
}
