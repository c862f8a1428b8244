// Fault: one thread meshes each part for 12 ms, and the GPU, which solves a part in 4 ms, waits.
// Fix: mesh the parts on four threads.
#include <thread>
#include <vector>
#include "common.h"

constexpr int PARTS = 64, THREADS = 4;

static void build_mesh() { host_work(0.012); }

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream = new_stream();
  spin<<<GRID, BLOCK, 0, stream>>>(100 * US);
  FINISH();

  double start = now();
  Channel meshed;
  std::vector<std::thread> meshers;
  for (int t = 0; !slow && t < THREADS; t++)
    meshers.emplace_back([&meshed, t] {
      for (int part = t; part < PARTS; part += THREADS) {
        build_mesh();
        meshed.put(part);
      }
    });
  for (int part = 0; part < PARTS; part++) {
    if (slow)
      build_mesh();  // blame
    else
      meshed.take();
    spin<<<GRID, BLOCK, 0, stream>>>(4 * MS);  // blame
  }
  for (std::thread &mesher : meshers) mesher.join();
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
