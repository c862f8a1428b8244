// Fault: each thrust::sort allocates and frees its temporary storage.
// Fix: give it an allocator that keeps the storage.
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>
#include "common.h"

constexpr int KEYS = 1 << 24, SORTS = 300;

struct KeptStorage {
  using value_type = char;
  char *storage;
  char *allocate(std::ptrdiff_t) { return storage; }
  void deallocate(char *, size_t) {}
};

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  thrust::device_vector<int> keys(KEYS);
  thrust::sequence(keys.begin(), keys.end());
  KeptStorage kept;
  CHECK(cudaMalloc(&kept.storage, 3 * KEYS * sizeof(int)));
  thrust::sort(thrust::cuda::par(kept), keys.begin(), keys.end());
  FINISH();

  double start = now();
  for (int i = 0; i < SORTS; i++) {
    if (slow)
      thrust::sort(keys.begin(), keys.end());  // blame
    else
      thrust::sort(thrust::cuda::par(kept), keys.begin(), keys.end());
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
