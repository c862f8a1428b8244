// Healthy: thousands of kernels are launched without waiting, so the launch queue fills and each further
// launch blocks for one kernel's GPU time. Nobody times the launches, so that is only worth a note.
// The fixed variant waits after every 128 launches, and takes just as long.
#include "common.h"

constexpr int LAUNCHES = 5000, WINDOW = 128;

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream = new_stream();
  spin<<<GRID, BLOCK, 0, stream>>>(100 * US);
  FINISH();

  double start = now();
  for (int i = 1; i <= LAUNCHES; i++) {
    spin<<<GRID, BLOCK, 0, stream>>>(120 * US);  // blame; note: queue-backpressure
    if (!slow && i % WINDOW == 0) CHECK(cudaStreamSynchronize(stream));
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
