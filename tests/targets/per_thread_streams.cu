// 32 threads race to make the first CUDA call, then each launches 200 order-dependent
// kernels on its own default stream. Build with --default-stream=per-thread.
#include <pthread.h>
#include <cstdio>
#include <thread>
#include <vector>
enum { THREADS = 32, LAUNCHES = 200 };
__global__ void marker(unsigned *hash, unsigned step) { *hash = *hash * 31 + step; }
static pthread_barrier_t start;
static bool right[THREADS];
static void work(int id) {
  unsigned *d = nullptr, got = 0, want = 0;
  pthread_barrier_wait(&start);
  cudaMalloc(&d, sizeof got);
  cudaMemsetAsync(d, 0, sizeof got);
  pthread_barrier_wait(&start);
  for (unsigned i = 0; i < LAUNCHES; i++) {
    marker<<<1, 1>>>(d, i + id);
    want = want * 31 + i + id;
  }
  cudaMemcpyAsync(&got, d, sizeof got, cudaMemcpyDeviceToHost);
  cudaStreamSynchronize(0);
  right[id] = cudaGetLastError() == cudaSuccess && got == want;
}
int main() {
  pthread_barrier_init(&start, nullptr, THREADS);
  std::vector<std::thread> threads;
  for (int i = 0; i < THREADS; i++) threads.emplace_back(work, i);
  for (auto &t : threads) t.join();
  int good = 0;
  for (bool r : right) good += r;
  printf("%d of %d threads got the right result\n", good, THREADS);
  return good != THREADS;
}
