// Fault: a graph counts its stages with host nodes, so the GPU waits for the host after every stage.
// Fix: keep the counter on the device.
#include "common.h"

constexpr int STAGES = 8, REPLAYS = 1500, WINDOW = 20;

static void CUDART_CB count_on_host(void *counter) { ++*static_cast<long *>(counter); }  // blame

__global__ void count_on_device(long *counter) { ++*counter; }

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream = new_stream();
  long host_count = 0, *device_count;
  CHECK(cudaMalloc(&device_count, sizeof *device_count));
  CHECK(cudaMemset(device_count, 0, sizeof *device_count));
  FINISH();
  cudaGraph_t graph;
  cudaGraphExec_t exec;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int stage = 0; stage < STAGES; stage++) {
    spin<<<GRID, BLOCK, 0, stream>>>(12 * US);
    if (slow)
      CHECK(cudaLaunchHostFunc(stream, count_on_host, &host_count));  // blame
    else
      count_on_device<<<1, 1, 0, stream>>>(device_count);
  }
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&exec, graph, 0));
  CHECK(cudaGraphLaunch(exec, stream));
  FINISH();

  double start = now();
  for (int replay = 1; replay <= REPLAYS; replay++) {
    CHECK(cudaGraphLaunch(exec, stream));  // blame
    if (replay % WINDOW == 0) CHECK(cudaStreamSynchronize(stream));
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
