// Runs 100 kernels, makes no CUDA call for 2 s after the last has finished,
// then kills itself with SIGKILL.
#include <unistd.h>
#include <csignal>
#include <cstdio>
__global__ void marker(int *n) { atomicAdd(n, 1); }
int main() {
  int *d = nullptr, n = -1;
  cudaMalloc(&d, sizeof n);
  cudaMemset(d, 0, sizeof n);
  for (int i = 0; i < 100; i++) marker<<<1, 1>>>(d);
  cudaMemcpy(&n, d, sizeof n, cudaMemcpyDeviceToHost);
  printf("%d kernels, %s\n", n, cudaGetErrorName(cudaGetLastError()));
  printf("sleep left %u s\n", sleep(2));
  fflush(stdout);
  raise(SIGKILL);
  return 1;
}
