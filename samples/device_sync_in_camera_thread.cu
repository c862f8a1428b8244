// Fault: a camera thread ends each short filter with cudaDeviceSynchronize, so it also waits for another
// thread's long kernels.
// Fix: it waits for its own stream. Only that thread gains: the GPU is busy throughout in both variants.
#include <atomic>
#include <thread>
#include "common.h"

constexpr int FRAMES = 200;

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t camera = new_stream(), mapping = new_stream();
  spin<<<GRID, BLOCK, 0, camera>>>(1 * US);
  FINISH();

  double start = now();
  std::atomic<bool> done{false};
  std::thread mapper([&] {
    while (!done) {
      spin<<<GRID, BLOCK, 0, mapping>>>(10 * MS);
      CHECK(cudaStreamSynchronize(mapping));
    }
  });
  for (int frame = 0; frame < FRAMES; frame++) {
    spin<<<GRID, BLOCK, 0, camera>>>(1500 * US);
    if (slow)
      CHECK(cudaDeviceSynchronize());  // blame
    else
      CHECK(cudaStreamSynchronize(camera));
  }
  done = true;
  mapper.join();
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
