// Fault: the producer hands a ring slot to the consumer thread while the copy into it is still
// queued. The mutex orders the two threads but not their streams, so stale data is read.
// Fix: the producer synchronizes its stream before the hand-off.
#include <algorithm>
#include <thread>
#include "common.h"

constexpr int SLOTS = 4, FRAMES = 150, WORDS = GRID * BLOCK;
constexpr size_t BYTES = WORDS * sizeof(int);

__global__ void count_stale(const int *slot, int frame, int *wrong) {
  if (slot[blockIdx.x * blockDim.x + threadIdx.x] != frame) atomicAdd(wrong, 1);
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  int *frames, *ring[SLOTS], *wrong;
  CHECK(cudaMallocHost(&frames, FRAMES * BYTES));
  for (int f = 0; f < FRAMES; f++) std::fill_n(frames + f * WORDS, WORDS, f);
  CHECK(cudaMalloc(&wrong, sizeof(int)));
  cudaStream_t producing, consuming;
  CHECK(cudaStreamCreateWithFlags(&producing, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithFlags(&consuming, cudaStreamNonBlocking));
  Channel empty, full;
  for (int s = 0; s < SLOTS; s++) {
    CHECK(cudaMalloc(&ring[s], BYTES));
    CHECK(cudaMemcpyAsync(ring[s], frames, BYTES, cudaMemcpyHostToDevice, producing));
    empty.put(s);
  }
  spin<<<GRID, BLOCK, 0, producing>>>(100 * US);
  FINISH();
  CHECK(cudaMemsetAsync(wrong, 0, sizeof(int), consuming));
  count_stale<<<GRID, BLOCK, 0, consuming>>>(ring[0], 0, wrong);
  FINISH();

  double start = now();
  std::thread producer([&] {
    for (int f = 0; f < FRAMES; f++) {
      int s = empty.take();
      spin<<<GRID, BLOCK, 0, producing>>>(3 * MS);
      CHECK(cudaMemcpyAsync(ring[s], frames + f * WORDS, BYTES, cudaMemcpyHostToDevice, producing));  // blame
      if (!slow) CHECK(cudaStreamSynchronize(producing));
      full.put(s);
    }
  });
  std::thread consumer([&] {
    for (int f = 0; f < FRAMES; f++) {
      int s = full.take();
      count_stale<<<GRID, BLOCK, 0, consuming>>>(ring[s], f, wrong);  // blame
      spin<<<GRID, BLOCK, 0, consuming>>>(2 * MS);
      CHECK(cudaStreamSynchronize(consuming));
      empty.put(s);
    }
  });
  producer.join();
  consumer.join();
  FINISH();
  double seconds = now() - start;

  int count;
  CHECK(cudaMemcpy(&count, wrong, sizeof count, cudaMemcpyDeviceToHost));
  printf("wrong=%d\nseconds=%.4f\n", count, seconds);
}
