// Closes every descriptor above 2 before CUDA starts, as a daemon does, then runs
// 60 kernels in three bursts with pauses between them.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <cstdio>
__global__ void marker(int *n) { atomicAdd(n, 1); }
int main() {
  usleep(100000);
  if (syscall(SYS_close_range, 3u, ~0u, 0u) != 0)
    for (int fd = 3; fd < 65536; fd++) close(fd);
  int first = open("/dev/null", O_RDONLY);
  printf("first free descriptor: %d\n", first);
  close(first);
  int *d = nullptr, n = -1;
  cudaMalloc(&d, sizeof n);
  cudaMemset(d, 0, sizeof n);
  for (int burst = 0; burst < 3; burst++) {
    for (int i = 0; i < 20; i++) marker<<<1, 1>>>(d);
    cudaMemcpy(&n, d, sizeof n, cudaMemcpyDeviceToHost);
    printf("burst %d: %d kernels, %s\n", burst, n, cudaGetErrorName(cudaGetLastError()));
    usleep(400000);
  }
  return n != 60;
}
