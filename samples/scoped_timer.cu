// Fault: a scoped timer ends while the solver's kernels are still queued.
// Fix: synchronize before the scope ends. The run takes just as long.
#include "common.h"

constexpr int STEPS = 40;

class ScopedTimer {
  double &total;
  double began = now();

 public:
  explicit ScopedTimer(double &total) : total(total) {}
  ~ScopedTimer() { total += now() - began; }
};

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  spin<<<GRID, BLOCK>>>(100 * US);
  FINISH();

  double start = now(), planning = 0, solving = 0;
  for (int step = 0; step < STEPS; step++) {
    {
      ScopedTimer timer(planning);
      host_work(0.0001);
    }
    {
      ScopedTimer timer(solving);  // blame
      for (int i = 0; i < 4; i++) spin<<<GRID, BLOCK>>>(2 * MS);
      if (!slow) FINISH();
    }
  }
  FINISH();
  printf("planning=%.4f\nsolving=%.4f\nseconds=%.4f\n", planning, solving, now() - start);
}
