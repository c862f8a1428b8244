// Each frame allocates a buffer and a scratch area, and frees only the scratch area. The argument is the
// number of frames: with enough of them, memory runs out.
#include <cstdio>
#include <cstdlib>

__global__ void fill(float *data, size_t count) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) data[i] = 1;
}

int main(int argc, char **argv) {
  constexpr size_t COUNT = 64 << 20;
  float *model, *frame, *scratch;
  cudaMalloc(&model, 16 * COUNT * sizeof(float));
  for (int i = 0; i < (argc > 1 ? atoi(argv[1]) : 60); i++) {
    if (cudaMalloc(&frame, COUNT * sizeof(float))) {  // blame
      fprintf(stderr, "out of memory in frame %d\n", i);
      return 1;
    }
    cudaMalloc(&scratch, 1 << 20);
    fill<<<1024, 256>>>(frame, COUNT);
    cudaFree(scratch);
  }
  return cudaDeviceSynchronize();
}
