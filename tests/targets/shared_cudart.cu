// Links the runtime as a shared library and launches 100 kernels each through <<<>>>,
// cudaLaunchKernel and cudaLaunchKernelEx, each with its own shape. Build with -cudart=shared.
#include <cstdio>
#include <cstdlib>
#define CK(x)                                                                                 \
  do {                                                                                        \
    if (cudaError_t e = (x)) printf("line %d: %s\n", __LINE__, cudaGetErrorName(e)), exit(1); \
  } while (0)
__global__ void marker(int *sum, int add) { atomicAdd(sum, add); }
int main() {
  int *d = nullptr, sums[3] = {-1, -1, -1};
  cudaStream_t s;
  CK(cudaStreamCreate(&s));
  CK(cudaMalloc(&d, sizeof sums));
  CK(cudaMemset(d, 0, sizeof sums));
  cudaLaunchAttribute priority = {};
  priority.id = cudaLaunchAttributePriority;
  priority.val.priority = 0;
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(2, 1, 2);
  config.blockDim = dim3(4, 2, 2);
  config.stream = s;
  config.attrs = &priority;
  config.numAttrs = 1;
  for (int i = 1; i <= 100; i++) {
    int *second = d + 1;
    void *args[] = {&second, &i};
    marker<<<1, 2>>>(d, i);
    CK(cudaGetLastError());
    CK(cudaLaunchKernel((void *)marker, dim3(1, 3), dim3(5), args, 256, s));
    CK(cudaLaunchKernelEx(&config, marker, d + 2, i));
  }
  CK(cudaDeviceSynchronize());
  CK(cudaMemcpy(sums, d, sizeof sums, cudaMemcpyDeviceToHost));
  printf("chevrons %d, cudaLaunchKernel %d, cudaLaunchKernelEx %d\n", sums[0], sums[1], sums[2]);
  return sums[0] != 2 * 5050 || sums[1] != 15 * 5050 || sums[2] != 64 * 5050;
}
