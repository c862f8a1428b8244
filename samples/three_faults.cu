// Faults: each frame is uploaded from pageable memory, gets a scratch buffer of its own, and ends in 600 tiny
// kernels. The upload costs most.
// Fix: pin the frame, keep the buffer, and replay the tiny kernels as a graph.
#include <vector>
#include "common.h"

constexpr int FRAMES = 100, TICKS = 600;
constexpr size_t FRAME_BYTES = 32 << 20, SCRATCH_BYTES = 512 << 20;

__global__ void tick(float *state) { state[threadIdx.x] += 1; }

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  std::vector<char> frame(FRAME_BYTES, 1);
  if (!slow) CHECK(cudaHostRegister(frame.data(), FRAME_BYTES, cudaHostRegisterDefault));
  float *state;
  void *kept;
  CHECK(cudaMalloc(&state, FRAME_BYTES));
  CHECK(cudaMalloc(&kept, SCRATCH_BYTES));
  cudaGraph_t graph;
  cudaGraphExec_t ticks;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  for (int t = 0; t < TICKS; t++) tick<<<1, BLOCK, 0, stream>>>(state);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&ticks, graph, 0));
  CHECK(cudaGraphLaunch(ticks, stream));
  FINISH();

  double start = now();
  for (int f = 0; f < FRAMES; f++) {
    void *scratch = kept;
    if (slow) CHECK(cudaMalloc(&scratch, SCRATCH_BYTES));
    CHECK(cudaMemsetAsync(scratch, 0, SCRATCH_BYTES, stream));
    CHECK(cudaMemcpyAsync(state, frame.data(), FRAME_BYTES, cudaMemcpyHostToDevice, stream));  // blame
    if (slow)
      for (int t = 0; t < TICKS; t++) tick<<<1, BLOCK, 0, stream>>>(state);
    else
      CHECK(cudaGraphLaunch(ticks, stream));
    CHECK(cudaStreamSynchronize(stream));
    if (slow) CHECK(cudaFree(scratch));
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
