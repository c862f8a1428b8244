// Fault: every frame plans the same FFT anew.
// Fix: make the plan once.
#include <cufft.h>
#include "common.h"

constexpr int SIDE = 3000, FRAMES = 100;

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cufftComplex *image;
  CHECK(cudaMalloc(&image, SIDE * SIDE * sizeof *image));
  CHECK(cudaMemset(image, 0, SIDE * SIDE * sizeof *image));
  cufftHandle kept;
  CHECK(cufftPlan2d(&kept, SIDE, SIDE, CUFFT_C2C));
  CHECK(cufftExecC2C(kept, image, image, CUFFT_FORWARD));
  FINISH();

  double start = now();
  for (int frame = 0; frame < FRAMES; frame++) {
    cufftHandle plan = kept;
    if (slow) CHECK(cufftPlan2d(&plan, SIDE, SIDE, CUFFT_C2C));  // blame
    for (int direction : {CUFFT_FORWARD, CUFFT_INVERSE}) CHECK(cufftExecC2C(plan, image, image, direction));
    spin<<<GRID, BLOCK>>>(2 * MS);
    FINISH();
    if (slow) CHECK(cufftDestroy(plan));  // blame
  }
  printf("seconds=%.4f\n", now() - start);
}
