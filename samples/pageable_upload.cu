// Fault: a two-stream pipeline uploads from pageable memory, so each cudaMemcpyAsync is staged
// through a driver buffer at low speed while the host waits.
// Fix: upload from pinned memory.
#include <vector>
#include "common.h"

constexpr int STREAMS = 2, BATCHES = 100;
constexpr size_t BYTES = 64 << 20;

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  std::vector<char> pageable(STREAMS * BYTES, 7);
  char *pinned;
  CHECK(cudaMallocHost(&pinned, STREAMS * BYTES));
  memset(pinned, 7, STREAMS * BYTES);
  cudaStream_t streams[STREAMS];
  char *inputs[STREAMS];
  for (int s = 0; s < STREAMS; s++) {
    CHECK(cudaStreamCreateWithFlags(&streams[s], cudaStreamNonBlocking));
    CHECK(cudaMalloc(&inputs[s], BYTES));
    CHECK(cudaMemcpyAsync(inputs[s], pinned, BYTES, cudaMemcpyHostToDevice, streams[s]));
    spin<<<GRID, BLOCK, 0, streams[s]>>>(100 * US);
  }
  FINISH();

  double start = now();
  for (int batch = 0; batch < BATCHES; batch++) {
    int s = batch % STREAMS;
    if (slow) {
      const auto *source = &pageable[s * BYTES];
      CHECK(cudaMemcpyAsync(inputs[s], source, BYTES, cudaMemcpyHostToDevice, streams[s]));  // blame
    } else {
      CHECK(cudaMemcpyAsync(inputs[s], &pinned[s * BYTES], BYTES, cudaMemcpyHostToDevice, streams[s]));
    }
    spin<<<GRID, BLOCK, 0, streams[s]>>>(2500 * US);
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
