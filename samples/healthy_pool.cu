// No fault: every step allocates and frees a workspace, from a stream-ordered pool that keeps its
// memory. Two streams take turns, so addresses recur on both. Both variants do the same.
#include <cstdint>
#include "produce.h"

constexpr int STEPS = 200;

static void step(cudaStream_t stream, int index) {
  int *workspace;
  size_t bytes = size_t(3 - index % 3) << 24;
  CHECK(cudaStreamSynchronize(stream));  // the other stream is still busy
  CHECK(cudaMallocAsync(&workspace, bytes, stream));
  CHECK(cudaMemsetAsync(workspace, 0, bytes, stream));
  produce<<<GRID, BLOCK, 0, stream>>>(workspace, index, 4 * MS);
  CHECK(cudaFreeAsync(workspace, stream));
}

int main(int argc, char **argv) {
  parse_slow(argc, argv);
  cudaStream_t streams[2] = {new_stream(), new_stream()};
  cudaMemPool_t pool;
  uint64_t threshold = UINT64_MAX;
  CHECK(cudaDeviceGetDefaultMemPool(&pool, 0));
  CHECK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  for (cudaStream_t stream : streams) step(stream, 0);
  FINISH();

  double start = now();
  for (int i = 0; i < STEPS; i++) step(streams[i % 2], i);
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
