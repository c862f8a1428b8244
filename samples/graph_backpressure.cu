// Fault: a graph is launched thousands of times without waiting, so the launch queue fills and
// each further launch call blocks for one graph's GPU time.
// Fix: an event every 64 launches bounds the queue. The run takes just as long.
#include "common.h"

constexpr int LAUNCHES = 4096, WINDOW = 64;

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  spin<<<GRID, BLOCK, 0, stream>>>(120 * US);
  spin<<<GRID, BLOCK, 0, stream>>>(60 * US);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&exec, graph, 0));
  CHECK(cudaGraphLaunch(exec, stream));
  cudaEvent_t marks[2];
  for (cudaEvent_t &mark : marks) {
    CHECK(cudaEventCreateWithFlags(&mark, cudaEventDisableTiming));
    CHECK(cudaEventRecord(mark, stream));
  }
  FINISH();

  double start = now();
  for (int i = 1; i <= LAUNCHES; i++) {
    if (slow) {
      CHECK(cudaGraphLaunch(exec, stream));  // blame
    } else {
      CHECK(cudaGraphLaunch(exec, stream));
      if (i % WINDOW == 0) {
        int newest = i / WINDOW % 2;
        CHECK(cudaEventRecord(marks[newest], stream));
        CHECK(cudaEventSynchronize(marks[1 - newest]));  // one window is still queued
      }
    }
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
