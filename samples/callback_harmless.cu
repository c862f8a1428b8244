// No fault: four streams of four kernels overlap fully, and the callbacks between the kernels
// only count progress. Both variants do the same.
#include <atomic>
#include "common.h"

constexpr int STREAMS = 4, KERNELS = 4;

static void CUDART_CB count_progress(cudaStream_t, cudaError_t, void *counter) {
  ++*static_cast<std::atomic<int> *>(counter);
}

int main(int argc, char **argv) {
  parse_slow(argc, argv);
  std::atomic<int> finished{0};
  cudaStream_t streams[STREAMS];
  for (cudaStream_t &stream : streams) {
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    spin<<<GRID, BLOCK, 0, stream>>>(100 * US);
    CHECK(cudaStreamAddCallback(stream, count_progress, &finished, 0));
  }
  FINISH();
  finished = 0;

  double start = now();
  for (int k = 0; k < KERNELS; k++) {
    for (cudaStream_t stream : streams) {
      spin<<<GRID, BLOCK, 0, stream>>>(100 * MS);
      CHECK(cudaStreamAddCallback(stream, count_progress, &finished, 0));
    }
  }
  FINISH();
  double seconds = now() - start;
  printf("finished=%d\nseconds=%.4f\n", finished.load(), seconds);
}
