// An allocation and a launch fail; each error must stay pending until the program reads it
// with cudaGetLastError. Ten kernels run (the refused launch does not). Exits with 3.
#include <unistd.h>
#include <cstdio>
__global__ void marker(int *n) { atomicAdd(n, 1); }
static void show(const char *what, cudaError_t e) { printf("%s: %s\n", what, cudaGetErrorName(e)); }
int main() {
  int *d = nullptr, n = -1;
  void *huge = nullptr;
  cudaMalloc(&d, sizeof n);
  cudaMemset(d, 0, sizeof n);
  for (int i = 0; i < 5; i++) marker<<<1, 1>>>(d);
  show("at first", cudaGetLastError());
  show("huge allocation", cudaMalloc(&huge, size_t(1) << 46));
  for (int i = 0; i < 5; i++) marker<<<1, 1>>>(d);
  show("copy", cudaMemcpy(&n, d, sizeof n, cudaMemcpyDeviceToHost));
  usleep(300000);
  show("peek", cudaPeekAtLastError());
  show("get", cudaGetLastError());
  show("get again", cudaGetLastError());
  marker<<<1, 4096>>>(d);  // too many threads in a block
  cudaError_t refused = cudaGetLastError();
  show("oversized launch", refused);
  printf("%d kernels\n", n);
  return refused == cudaSuccess ? 0 : 3;
}
