// Fault: four threads each run their own simulation, but name no stream, so all share the default one.
// Fix: each thread uses its per-thread stream.
#include <thread>
#include <vector>
#include "common.h"

constexpr int THREADS = 4, STEPS = 60;

static void simulate(cudaStream_t stream, int steps) {
  for (int step = 0; step < steps; step++) {
    spin<<<GRID, BLOCK, 0, stream>>>(3 * MS);  // blame
    CHECK(cudaStreamSynchronize(stream));
  }
}

int main(int argc, char **argv) {
  cudaStream_t stream = parse_slow(argc, argv) ? cudaStreamLegacy : cudaStreamPerThread;
  simulate(stream, 1);

  double start = now();
  std::vector<std::thread> threads;
  for (int t = 0; t < THREADS; t++) threads.emplace_back(simulate, stream, STEPS);
  for (std::thread &thread : threads) thread.join();
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
