// Fault: each thrust::sort allocates and frees its temporary storage, and the free waits for the
// GPU, so the host cannot prepare the next query meanwhile.
// Fix: give Thrust an allocator that keeps its block.
#include <thrust/execution_policy.h>
#include <thrust/sort.h>
#include "common.h"

constexpr int QUERIES = 120, KEYS = 1 << 26;

// Serves one request at a time, which is all that a sort makes.
struct KeptBlock {
  using value_type = char;
  char *block = nullptr;
  std::ptrdiff_t capacity = 0;

  char *allocate(std::ptrdiff_t bytes) {
    if (bytes > capacity) {
      CHECK(cudaFree(block));
      CHECK(cudaMalloc(&block, bytes));
      capacity = bytes;
    }
    return block;
  }
  void deallocate(char *, size_t) {}
};

__global__ void scramble(unsigned *keys, unsigned seed) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  keys[i] = (i + seed) * 2654435761u;
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream = new_stream();
  cudaEvent_t scrambled = new_event();
  unsigned *keys;
  CHECK(cudaMalloc(&keys, KEYS * sizeof(unsigned)));
  KeptBlock kept;
  scramble<<<KEYS / 512, 512, 0, stream>>>(keys, 0);
  thrust::sort(thrust::cuda::par_nosync(kept).on(stream), keys, keys + KEYS);
  FINISH();

  double start = now();
  for (int query = 0; query < QUERIES; query++) {
    host_work(0.0015);                       // parse the query
    CHECK(cudaEventSynchronize(scrambled));  // the last sort is still queued
    scramble<<<KEYS / 512, 512, 0, stream>>>(keys, query);
    CHECK(cudaEventRecord(scrambled, stream));
    if (slow)
      thrust::sort(thrust::cuda::par.on(stream), keys, keys + KEYS);  // blame
    else
      thrust::sort(thrust::cuda::par_nosync(kept).on(stream), keys, keys + KEYS);
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
