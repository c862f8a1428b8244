// What most targets share: a kernel that counts its runs, and a check that names the failing line.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>

// Runtime, driver and compiler calls all report success as zero.
#define CHECK(call) check_status(static_cast<int>(call), __LINE__)
inline void check_status(int status, int line) {
  if (status == 0) return;
  printf("line %d: error %d\n", line, status);
  fflush(stdout);
  _Exit(1);
}

__global__ void marker(int *counter) { atomicAdd(counter, 1); }

inline int *new_counter() {
  int *counter = nullptr;
  CHECK(cudaMalloc(&counter, sizeof *counter));
  CHECK(cudaMemset(counter, 0, sizeof *counter));
  CHECK(cudaDeviceSynchronize());
  return counter;
}

inline cudaStream_t new_stream() {
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

inline void launch_markers(int *counter, int count, cudaStream_t stream = nullptr) {
  for (int i = 0; i < count; i++) marker<<<1, 1, 0, stream>>>(counter);
  CHECK(cudaGetLastError());
}

inline void print_counter(const char *label, const int *counter) {
  int count = -1;
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpy(&count, counter, sizeof count, cudaMemcpyDeviceToHost));
  printf("%s: %d\n", label, count);
  fflush(stdout);
}

inline cudaKernelNodeParams one_thread_node(void *kernel, void **arguments) {
  return {kernel, dim3(1), dim3(1), 0, arguments, nullptr};
}
