// Fault: the program has no machine code for this GPU, so the driver compiles its PTX at the first
// launch, and in a container without a cache does so in every run. To keep both variants in one
// file, `slow` tells the driver to ignore the machine code.
// Fix: build for this GPU.
#include "common.h"

constexpr int STEPS = 25, TERMS = 32;

__global__ void series(float *out) {
  float x = 0.001f * threadIdx.x;
#pragma unroll
  for (int k = 1; k <= TERMS; k++) x = sinf(x * k) + logf(k + x * x);
  out[blockIdx.x * blockDim.x + threadIdx.x] = x;
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  if (slow) setenv("CUDA_FORCE_PTX_JIT", "1", 1);
  float *out;
  CHECK(cudaMalloc(&out, GRID * BLOCK * sizeof(float)));

  double start = now();
  for (int step = 0; step < STEPS; step++) {
    series<<<GRID, BLOCK>>>(out);  // blame
    spin<<<GRID, BLOCK>>>(10 * MS);
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
