// Fault: a decoder picks its next token with a kernel that gives each row one thread, and there is one row.
// Fix: the row is spread over the GPU.
#include "common.h"

constexpr int VOCABULARY = 200000, STEPS = 350, CELLS = GRID * BLOCK;
using Best = unsigned long long;  // the score's bits above the token; scores are not negative

__device__ int cell() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ Best candidate(const float *scores, int token) {
  return (Best)__float_as_uint(scores[token]) << 32 | token;
}

__global__ void score(float *scores, int step) {
  for (long long stop = gpu_time() + 2 * MS; gpu_time() < stop;) {
  }
  for (int token = cell(); token < VOCABULARY; token += CELLS)
    scores[token] = (token * 7919u + step) % 100003;
}

__global__ void argmax_thread_per_row(const float *scores, int rows, Best *best) {
  if (cell() >= rows) return;
  Best found = 0;
  for (int token = 0; token < VOCABULARY; token++)
    found = max(found, candidate(scores + cell() * VOCABULARY, token));
  best[cell()] = found;
}

__global__ void argmax_grid_per_row(const float *scores, Best *best) {
  Best found = 0;
  for (int token = cell(); token < VOCABULARY; token += CELLS) found = max(found, candidate(scores, token));
  for (int lanes = 16; lanes; lanes /= 2) found = max(found, __shfl_xor_sync(~0u, found, lanes));
  if (threadIdx.x % 32 == 0) atomicMax(best, found);
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  float *scores;
  Best *best;
  CHECK(cudaMalloc(&scores, VOCABULARY * sizeof *scores));
  CHECK(cudaMalloc(&best, STEPS * sizeof *best));
  CHECK(cudaMemset(best, 0, STEPS * sizeof *best));
  FINISH();

  double start = now();
  for (int step = 0; step < STEPS; step++) {
    score<<<GRID, BLOCK>>>(scores, step);
    if (slow)
      argmax_thread_per_row<<<1, BLOCK>>>(scores, 1, best + step);  // blame
    else
      argmax_grid_per_row<<<GRID, BLOCK>>>(scores, best + step);
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
