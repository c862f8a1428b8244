// Fault: after each task a tiny counter update goes to the legacy default stream. It waits for all
// blocking streams and they all wait for it, so four independent streams run one at a time.
// Fix: launch the update on the task's own stream.
#include "common.h"

constexpr int STREAMS = 4, STEPS = 32;

__global__ void count_task(int *counter) { *counter += 1; }

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t streams[STREAMS];
  int *counters[STREAMS];
  for (int s = 0; s < STREAMS; s++) {
    CHECK(cudaStreamCreate(&streams[s]));
    CHECK(cudaMalloc(&counters[s], sizeof(int)));
    CHECK(cudaMemsetAsync(counters[s], 0, sizeof(int), streams[s]));
    spin<<<GRID, BLOCK, 0, streams[s]>>>(100 * US);
    count_task<<<1, 1, 0, streams[s]>>>(counters[s]);
  }
  FINISH();

  double start = now();
  for (int step = 0; step < STEPS; step++) {
    for (int s = 0; s < STREAMS; s++) {
      spin<<<GRID, BLOCK, 0, streams[s]>>>(6 * MS);
      if (slow)
        count_task<<<1, 1>>>(counters[s]);  // blame
      else
        count_task<<<1, 1, 0, streams[s]>>>(counters[s]);
    }
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
