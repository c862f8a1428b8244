// Fault: cudaMemcpy is trusted to wait for a kernel, but the legacy default stream does not wait
// for non-blocking streams, so the previous result is read.
// Fix: copy on the kernel's stream.
#include "produce.h"

constexpr int STEPS = 100;

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream = new_stream();
  int *result, *fetched, wrong = 0;
  CHECK(cudaMalloc(&result, BYTES));
  CHECK(cudaMallocHost(&fetched, BYTES));
  produce<<<GRID, BLOCK, 0, stream>>>(result, 0, 100 * US);
  FINISH();

  double start = now();
  for (int step = 1; step <= STEPS; step++) {
    produce<<<GRID, BLOCK, 0, stream>>>(result, step, 4 * MS);  // blame
    if (slow)
      CHECK(cudaMemcpy(fetched, result, BYTES, cudaMemcpyDeviceToHost));  // blame
    else
      CHECK(cudaMemcpyAsync(fetched, result, BYTES, cudaMemcpyDeviceToHost, stream));
    FINISH();
    wrong += fetched[0] != step;
  }
  printf("wrong=%d\nseconds=%.4f\n", wrong, now() - start);
}
