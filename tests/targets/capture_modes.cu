// In each capture mode, captures four kernels on two streams that fork and join, holds the capture open
// for a while, and replays it ten times. Then a sync invalidates a capture, as it must. One warm-up.
#include <unistd.h>

#include "target.h"

static cudaGraph_t capture_fork(int *counter, cudaStream_t origin, cudaStreamCaptureMode mode) {
  cudaStream_t branch = new_stream();
  cudaEvent_t forked, joined;
  CHECK(cudaEventCreateWithFlags(&forked, cudaEventDisableTiming));
  CHECK(cudaEventCreateWithFlags(&joined, cudaEventDisableTiming));
  CHECK(cudaStreamBeginCapture(origin, mode));
  launch_markers(counter, 1, origin);
  CHECK(cudaEventRecord(forked, origin));
  CHECK(cudaStreamWaitEvent(branch, forked));
  launch_markers(counter, 2, branch);
  usleep(300000);
  CHECK(cudaEventRecord(joined, branch));
  CHECK(cudaStreamWaitEvent(origin, joined));
  launch_markers(counter, 1, origin);
  cudaGraph_t graph;
  CHECK(cudaStreamEndCapture(origin, &graph));
  CHECK(cudaStreamDestroy(branch));
  return graph;
}

static void invalidate_capture(int *counter, cudaStream_t stream) {
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  launch_markers(counter, 1, stream);
  printf("sync in capture: %s\n", cudaGetErrorName(cudaStreamSynchronize(stream)));
  cudaGraph_t graph;
  printf("its end: %s\n", cudaGetErrorName(cudaStreamEndCapture(stream, &graph)));
  cudaGetLastError();
}

int main() {
  int *counter = new_counter();
  cudaStream_t stream = new_stream();
  launch_markers(counter, 1, stream);
  for (auto mode :
       {cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal, cudaStreamCaptureModeRelaxed}) {
    cudaGraph_t graph = capture_fork(counter, stream, mode);
    size_t nodes = 0;
    CHECK(cudaGraphGetNodes(graph, nullptr, &nodes));
    printf("mode %d: %zu nodes\n", mode, nodes);
    cudaGraphExec_t executable;
    CHECK(cudaGraphInstantiate(&executable, graph));
    for (int i = 0; i < 10; i++) CHECK(cudaGraphLaunch(executable, stream));
  }
  invalidate_capture(counter, stream);
  print_counter("kernels", counter);
}
