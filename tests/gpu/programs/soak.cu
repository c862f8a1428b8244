// Launches many kernels that count themselves, from four threads, and prints the process's memory as it goes.
// Usage: soak LAUNCHES
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

constexpr int THREADS = 4, SAMPLES = 10;

// The scalar makes each launch's arguments new, which is the hardest case for the writer.
__global__ void marker(unsigned long long *count, int launch) { atomicAdd(count, launch >= 0); }

static long resident_mib() {
  long size = 0, resident = 0;
  if (FILE *statm = fopen("/proc/self/statm", "r")) {
    if (fscanf(statm, "%ld %ld", &size, &resident) != 2) resident = 0;
    fclose(statm);
  }
  return resident * sysconf(_SC_PAGESIZE) >> 20;
}

static void launch_range(unsigned long long *count, cudaStream_t stream, int first, int end) {
  for (int launch = first; launch < end; launch += THREADS) marker<<<1, 1, 0, stream>>>(count, launch);
}

int main(int argc, char **argv) {
  const int per_sample = (argc == 2 ? atoi(argv[1]) : 0) / SAMPLES;
  unsigned long long *count, counted = 0;
  cudaMalloc(&count, sizeof *count);
  cudaMemset(count, 0, sizeof *count);
  cudaStream_t streams[THREADS];
  for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
  printf("resident_mib=[");
  for (int sample = 0; sample < SAMPLES; sample++) {
    std::vector<std::thread> threads;
    for (int t = 0; t < THREADS; t++)
      threads.emplace_back(launch_range, count, streams[t], sample * per_sample + t,
                           (sample + 1) * per_sample);
    for (std::thread &thread : threads) thread.join();
    printf("%s%ld", sample ? "," : "", resident_mib());
    fflush(stdout);
  }
  cudaMemcpy(&counted, count, sizeof counted, cudaMemcpyDeviceToHost);
  printf("]\nkernels=%llu\n", counted);
  return cudaGetLastError() != cudaSuccess;
}
