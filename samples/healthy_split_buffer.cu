// No fault: two unordered streams read the same table, and each writes and downloads its own half
// of one buffer. Both variants do the same.
#include "produce.h"

constexpr int STEPS = 100, HALVES = 2;

__global__ void look_up(const int *table, int *half, int step) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  half[i] = compute_for(4 * MS, table[i] + step);
}

int main(int argc, char **argv) {
  parse_slow(argc, argv);
  cudaStream_t streams[HALVES] = {new_stream(), new_stream()};
  int *table, *buffer, *fetched;
  CHECK(cudaMalloc(&table, BYTES));
  CHECK(cudaMalloc(&buffer, HALVES * BYTES));
  CHECK(cudaMallocHost(&fetched, HALVES * BYTES));
  produce<<<GRID, BLOCK, 0, streams[0]>>>(table, 1, 100 * US);
  FINISH();

  double start = now();
  for (int step = 0; step < STEPS; step++) {
    for (int h = 0; h < HALVES; h++) {
      int *half = buffer + h * WORDS;
      look_up<<<GRID, BLOCK, 0, streams[h]>>>(table, half, step);
      CHECK(cudaMemcpyAsync(fetched + h * WORDS, half, BYTES, cudaMemcpyDeviceToHost, streams[h]));
    }
  }
  FINISH();
  printf("wrong=%d\nseconds=%.4f\n", (fetched[0] != STEPS) + (fetched[WORDS] != STEPS), now() - start);
}
