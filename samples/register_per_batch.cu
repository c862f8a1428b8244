// Fault: the same host buffer is pinned with cudaHostRegister before each upload, and unpinned after.
// Fix: register it once.
#include "common.h"

constexpr int BATCHES = 60;
constexpr size_t BYTES = 32 << 20, PAGE = 4096;

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream = new_stream();
  void *input, *batch = aligned_alloc(PAGE, BYTES);
  memset(batch, 1, BYTES);
  CHECK(cudaMalloc(&input, BYTES));
  if (!slow) CHECK(cudaHostRegister(batch, BYTES, cudaHostRegisterDefault));
  spin<<<GRID, BLOCK, 0, stream>>>(100 * US);
  FINISH();

  double start = now();
  for (int b = 0; b < BATCHES; b++) {
    if (slow) CHECK(cudaHostRegister(batch, BYTES, cudaHostRegisterDefault));  // blame
    CHECK(cudaMemcpyAsync(input, batch, BYTES, cudaMemcpyHostToDevice, stream));
    spin<<<GRID, BLOCK, 0, stream>>>(2 * MS);
    CHECK(cudaStreamSynchronize(stream));
    if (slow) CHECK(cudaHostUnregister(batch));  // blame
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
