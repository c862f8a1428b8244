// Fault: each batch's result is fetched with a blocking cudaMemcpy, though it is needed only at the
// end, so preparing the next batch no longer overlaps the GPU's work.
// Fix: cudaMemcpyAsync.
#include "produce.h"

constexpr int BATCHES = 90;

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  int *result, *results;
  CHECK(cudaMalloc(&result, BYTES));
  CHECK(cudaMallocHost(&results, BATCHES * BYTES));
  produce<<<GRID, BLOCK>>>(result, 0, 100 * US);
  FINISH();

  double start = now();
  for (int batch = 0; batch < BATCHES; batch++) {
    host_work(0.0035);  // prepare the batch
    produce<<<GRID, BLOCK>>>(result, batch, 4 * MS);
    if (slow)
      CHECK(cudaMemcpy(results + batch * WORDS, result, BYTES, cudaMemcpyDeviceToHost));  // blame
    else
      CHECK(cudaMemcpyAsync(results + batch * WORDS, result, BYTES, cudaMemcpyDeviceToHost));
  }
  FINISH();
  printf("last=%d\nseconds=%.4f\n", results[(BATCHES - 1) * WORDS], now() - start);
}
