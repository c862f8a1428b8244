// Helpers shared by the CUDA test programs.
#pragma once
#include <cuda_runtime.h>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <queue>

// Runtime, driver and NVRTC calls all report success as zero.
#define CHECK(call) check_status(static_cast<int>(call), #call, __FILE__, __LINE__)
inline void check_status(int status, const char *text, const char *file, int line) {
  if (status == 0) return;
  fprintf(stderr, "%s:%d: error %d from %s\n", file, line, status, text);
  _Exit(1);
}

inline bool parse_slow(int argc, char **argv) {
  const char *variant = argc == 2 ? argv[1] : "";
  if (strcmp(variant, "slow") != 0 && strcmp(variant, "fixed") != 0) {
    fprintf(stderr, "usage: %s slow|fixed\n", argv[0]);
    exit(2);
  }
  return strcmp(variant, "slow") == 0;
}

inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

// Keeps the calling thread computing for the given time.
inline void host_work(double seconds) {
  volatile unsigned state = 1;
  for (double stop = now() + seconds; now() < stop;)
    for (int i = 0; i < 10000; i++) state = state * 1664525u + 1013904223u;
}

constexpr long long US = 1000, MS = 1000 * US;  // in nanoseconds
constexpr int GRID = 132, BLOCK = 128;          // leaves room for other streams' kernels

__device__ inline long long gpu_time() {
  long long ns;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}

__global__ void spin(long long ns) {
  for (long long stop = gpu_time() + ns; gpu_time() < stop;) {
  }
}

inline cudaStream_t new_stream() {
  cudaStream_t stream;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

inline cudaEvent_t new_event() {
  cudaEvent_t event;
  CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return event;
}

// Passes integers from one thread to another, first in first out.
class Channel {
  std::mutex mutex;
  std::condition_variable not_empty;
  std::queue<int> items;

 public:
  void put(int item) {
    std::lock_guard<std::mutex> lock(mutex);
    items.push(item);
    not_empty.notify_one();
  }
  int take() {
    std::unique_lock<std::mutex> lock(mutex);
    not_empty.wait(lock, [this] { return !items.empty(); });
    int item = items.front();
    items.pop();
    return item;
  }
};

// Reports a failed launch, if any, and waits for all GPU work.
#define FINISH() (CHECK(cudaGetLastError()), CHECK(cudaDeviceSynchronize()))
