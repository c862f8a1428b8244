// Fault: every transform makes and destroys its own cuFFT plan, with the plan's work area.
// Fix: keep the plan.
#include <cufft.h>
#include "common.h"

constexpr int SIGNALS = 70, POINTS = 1 << 24;

static void filter(cufftHandle plan, cufftComplex *signal) {
  CHECK(cufftExecC2C(plan, signal, signal, CUFFT_FORWARD));
  spin<<<GRID, BLOCK>>>(3 * MS);
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cufftComplex *signal;
  CHECK(cudaMalloc(&signal, POINTS * sizeof *signal));
  CHECK(cudaMemset(signal, 0, POINTS * sizeof *signal));
  cufftHandle kept;
  CHECK(cufftPlan1d(&kept, POINTS, CUFFT_C2C, 1));
  filter(kept, signal);
  FINISH();

  double start = now();
  for (int s = 0; s < SIGNALS; s++) {
    host_work(0.002);  // choose the filter
    if (slow) {
      cufftHandle fresh;
      CHECK(cufftPlan1d(&fresh, POINTS, CUFFT_C2C, 1));  // blame
      filter(fresh, signal);
      CHECK(cufftDestroy(fresh));  // blame
    } else {
      filter(kept, signal);
    }
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
