// Fault: with the default release threshold of 0, the memory pool returns its memory to the system
// at each synchronize, and the next cudaMallocAsync has to fetch and map it again.
// Fix: raise the threshold above the working set.
#include <cstdint>
#include "common.h"

constexpr int STEPS = 80;
constexpr size_t BYTES = 1ull << 30;

static void step(cudaStream_t stream) {
  void *workspace;
  CHECK(cudaMallocAsync(&workspace, BYTES, stream));  // blame
  CHECK(cudaMemsetAsync(workspace, 0, BYTES, stream));
  spin<<<GRID, BLOCK, 0, stream>>>(1500 * US);
  CHECK(cudaFreeAsync(workspace, stream));
  CHECK(cudaStreamSynchronize(stream));  // blame
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  cudaMemPool_t pool;
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  uint64_t threshold = 4 * BYTES;
  if (!slow) CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  step(stream);
  FINISH();

  double start = now();
  for (int i = 0; i < STEPS; i++) step(stream);
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
