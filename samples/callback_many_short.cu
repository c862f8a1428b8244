// Fault: a host function counts each of 4,000 short kernels, and stops the stream every time.
// Fix: count once for every hundred.
#include "common.h"

constexpr int KERNELS = 4000, BATCH = 100;

static void CUDART_CB count(void *counter) { ++*static_cast<int *>(counter); }

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  int counted = 0;
  spin<<<GRID, BLOCK, 0, stream>>>(100 * US);
  FINISH();

  double start = now();
  for (int i = 1; i <= KERNELS; i++) {
    spin<<<GRID, BLOCK, 0, stream>>>(50 * US);
    if (slow || i % BATCH == 0) CHECK(cudaLaunchHostFunc(stream, count, &counted));  // blame
    if (i % BATCH == 0) CHECK(cudaStreamSynchronize(stream));
  }
  printf("counted=%d\nseconds=%.4f\n", counted, now() - start);
}
