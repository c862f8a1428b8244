// Fault: every batch allocates and frees its own pinned staging buffer.
// Fix: pin one buffer and reuse it.
#include "common.h"

constexpr int BATCHES = 50;
constexpr size_t BYTES = 16 << 20;

static cudaStream_t stream;
static cudaEvent_t uploaded;
static void *input;

// Returns once the staging buffer may be reused, with the kernel still running.
static void submit(int batch, void *staging) {
  memset(staging, batch, BYTES);
  CHECK(cudaMemcpyAsync(input, staging, BYTES, cudaMemcpyHostToDevice, stream));
  CHECK(cudaEventRecord(uploaded, stream));
  spin<<<GRID, BLOCK, 0, stream>>>(4 * MS);
  CHECK(cudaEventSynchronize(uploaded));
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  CHECK(cudaEventCreateWithFlags(&uploaded, cudaEventDisableTiming));
  CHECK(cudaMalloc(&input, BYTES));
  void *kept;
  CHECK(cudaMallocHost(&kept, BYTES));
  submit(0, kept);
  FINISH();

  double start = now();
  for (int batch = 0; batch < BATCHES; batch++) {
    if (slow) {
      void *staging;
      CHECK(cudaMallocHost(&staging, BYTES));  // blame
      submit(batch, staging);
      CHECK(cudaFreeHost(staging));  // blame
    } else {
      submit(batch, kept);
    }
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
