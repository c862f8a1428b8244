// Fault: a scoped timer ends while the kernels in its scope are still queued.
// Fix: synchronize before the scope ends. The run takes just as long.
#include "common.h"

constexpr int FRAMES = 40, PASSES = 4;

class ScopedTimer {
  double &total;
  std::chrono::steady_clock::time_point began = std::chrono::steady_clock::now();

 public:
  explicit ScopedTimer(double &total) : total(total) {}
  ~ScopedTimer() { total += std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count(); }
};

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cudaStream_t stream = new_stream();
  spin<<<GRID, BLOCK, 0, stream>>>(100 * US);
  FINISH();

  double rendering = 0, start = now();
  for (int frame = 0; frame < FRAMES; frame++) {
    {
      ScopedTimer timer(rendering);  // blame
      for (int pass = 0; pass < PASSES; pass++) spin<<<GRID, BLOCK, 0, stream>>>(2500 * US);
      if (!slow) CHECK(cudaStreamSynchronize(stream));
    }  // blame
    FINISH();
  }
  printf("reported_ms=%.3f\nseconds=%.4f\n", 1000 * rendering / FRAMES, now() - start);
}
