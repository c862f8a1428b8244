// Fault: every product creates and destroys its own cuBLAS handle, with the handle's workspace.
// Destroying it also waits for the GPU.
// Fix: keep one handle.
#include "matrix_product.h"

constexpr int STEPS = 110;

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  MatrixProduct product;
  cublasHandle_t kept;
  CHECK(cublasCreate(&kept));
  product.enqueue(kept);
  FINISH();

  double start = now();
  for (int step = 0; step < STEPS; step++) {
    host_work(0.002);  // plan the step
    if (slow) {
      cublasHandle_t fresh;
      CHECK(cublasCreate(&fresh));  // blame
      product.enqueue(fresh);
      CHECK(cublasDestroy(fresh));  // blame
    } else {
      product.enqueue(kept);
    }
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
