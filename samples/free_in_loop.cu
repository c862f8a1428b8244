// Fault: every step allocates and frees its scratch buffer. Both calls are slow, and cudaFree also
// waits for the GPU, so planning the next step no longer overlaps the current one.
// Fix: allocate the buffer once.
#include "common.h"

constexpr int STEPS = 120;
constexpr size_t BYTES = 128 << 20;

static void solve(void *scratch, cudaStream_t stream) {
  CHECK(cudaMemsetAsync(scratch, 0, BYTES, stream));
  spin<<<GRID, BLOCK, 0, stream>>>(2500 * US);
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  void *kept;
  CHECK(cudaMalloc(&kept, BYTES));
  solve(kept, stream);
  FINISH();

  double start = now();
  for (int step = 0; step < STEPS; step++) {
    host_work(0.0015);  // plan the step
    if (slow) {
      void *scratch;
      CHECK(cudaMalloc(&scratch, BYTES));  // blame
      solve(scratch, stream);
      CHECK(cudaFree(scratch));  // blame
    } else {
      solve(kept, stream);
    }
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
