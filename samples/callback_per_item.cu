// Fault: each 30 us kernel is followed by a host function that only counts it. The stream stops
// for the trip to the host and back, thousands of times.
// Fix: count once per batch.
#include <atomic>
#include "common.h"

constexpr int BATCHES = 40, ITEMS = 200;
static std::atomic<int> finished{0};

static void CUDART_CB count_item(void *) { finished += 1; }
static void CUDART_CB count_batch(void *) { finished += ITEMS; }

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream = new_stream();
  spin<<<GRID, BLOCK, 0, stream>>>(30 * US);
  CHECK(cudaLaunchHostFunc(stream, count_item, nullptr));
  FINISH();
  finished = 0;

  double start = now();
  for (int batch = 0; batch < BATCHES; batch++) {
    for (int item = 0; item < ITEMS; item++) {
      spin<<<GRID, BLOCK, 0, stream>>>(30 * US);
      if (slow) CHECK(cudaLaunchHostFunc(stream, count_item, nullptr));  // blame
    }
    if (!slow) CHECK(cudaLaunchHostFunc(stream, count_batch, nullptr));
    FINISH();
  }
  printf("finished=%d\nseconds=%.4f\n", finished.load(), now() - start);
}
