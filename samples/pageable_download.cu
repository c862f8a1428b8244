// Fault: each rendered frame is downloaded into a std::vector, at a fraction of the link's speed.
// Fix: download into pinned memory.
#include <vector>
#include "common.h"

constexpr int FRAMES = 70;
constexpr size_t BYTES = 32 << 20;

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream = new_stream();
  std::vector<char> pageable(slow ? BYTES : 0, 1);
  char *frame, *destination = pageable.data();
  CHECK(cudaMalloc(&frame, BYTES));
  if (!slow) CHECK(cudaMallocHost(&destination, BYTES));
  CHECK(cudaMemsetAsync(frame, 0, BYTES, stream));
  spin<<<GRID, BLOCK, 0, stream>>>(100 * US);
  FINISH();

  double start = now();
  for (int f = 0; f < FRAMES; f++) {
    spin<<<GRID, BLOCK, 0, stream>>>(3 * MS);
    CHECK(cudaMemcpyAsync(destination, frame, BYTES, cudaMemcpyDeviceToHost, stream));  // blame
    FINISH();
  }
  printf("seconds=%.4f\n", now() - start);
}
