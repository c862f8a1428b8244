// Fault: 150,000 kernels of about 1 us are launched one by one, and a launch costs more than that.
// Fix: record one frame's kernels in a graph and replay it.
#include "common.h"

constexpr int FRAMES = 150, TICKS = 1000;

__global__ void tick(float *position) { position[threadIdx.x] += 0.25f; }

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  float *position;
  CHECK(cudaMalloc(&position, BLOCK * sizeof(float)));
  CHECK(cudaMemsetAsync(position, 0, BLOCK * sizeof(float), stream));
  tick<<<1, BLOCK, 0, stream>>>(position);
  cudaGraph_t graph;
  cudaGraphExec_t whole_frame;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  for (int t = 0; t < TICKS; t++) tick<<<1, BLOCK, 0, stream>>>(position);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&whole_frame, graph, 0));
  CHECK(cudaGraphLaunch(whole_frame, stream));
  FINISH();

  double start = now();
  for (int frame = 0; frame < FRAMES; frame++) {
    if (slow) {
      for (int t = 0; t < TICKS; t++) tick<<<1, BLOCK, 0, stream>>>(position);  // blame
    } else {
      CHECK(cudaGraphLaunch(whole_frame, stream));
    }
    CHECK(cudaStreamSynchronize(stream));
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
