// Launches many kernels that count themselves, and prints the process's memory as it goes.
// Usage: soak LAUNCHES
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

// The scalar makes each launch's arguments new, which is the hardest case for the writer.
__global__ void marker(unsigned long long *count, int launch) { *count += launch >= 0; }

static long resident_mib() {
  long size = 0, resident = 0;
  if (FILE *statm = fopen("/proc/self/statm", "r")) {
    if (fscanf(statm, "%ld %ld", &size, &resident) != 2) resident = 0;
    fclose(statm);
  }
  return resident * sysconf(_SC_PAGESIZE) >> 20;
}

int main(int argc, char **argv) {
  const int launches = argc == 2 ? atoi(argv[1]) : 0, samples = 10;
  unsigned long long *count, counted = 0;
  cudaMalloc(&count, sizeof *count);
  cudaMemset(count, 0, sizeof *count);
  printf("resident_mib=[");
  for (int sample = 0, launch = 0; sample < samples; sample++) {
    for (int i = 0; i < launches / samples; i++) marker<<<1, 1>>>(count, launch++);
    printf("%s%ld", sample ? "," : "", resident_mib());
  }
  cudaMemcpy(&counted, count, sizeof counted, cudaMemcpyDeviceToHost);
  printf("]\nkernels=%llu\n", counted);
  return cudaGetLastError() != cudaSuccess;
}
