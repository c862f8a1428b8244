// Fault: cublasSnrm2 returns its result to a host variable, so it waits for all queued work, and
// the host's own work no longer overlaps the GPU's.
// Fix: keep the norms on the device and fetch them once.
#include "matrix_product.h"

constexpr int STEPS = 130;

static void norm_on_device(cublasHandle_t blas, const MatrixProduct &product, float *norm) {
  CHECK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
  CHECK(cublasSnrm2(blas, product.ELEMENTS, product.output, 1, norm));
  CHECK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_HOST));
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cublasHandle_t blas;
  CHECK(cublasCreate(&blas));
  CHECK(cublasSetStream(blas, new_stream()));
  MatrixProduct product;
  float norms[STEPS], *device_norms;
  CHECK(cudaMalloc(&device_norms, sizeof norms));
  product.enqueue(blas);
  norm_on_device(blas, product, device_norms);
  FINISH();

  double start = now();
  for (int step = 0; step < STEPS; step++) {
    product.enqueue(blas);
    if (slow)
      CHECK(cublasSnrm2(blas, product.ELEMENTS, product.output, 1, &norms[step]));  // blame
    else
      norm_on_device(blas, product, &device_norms[step]);
    host_work(0.0023);  // does not need the norm
  }
  FINISH();
  if (!slow) CHECK(cudaMemcpy(norms, device_norms, sizeof norms, cudaMemcpyDeviceToHost));
  printf("norm=%g\nseconds=%.4f\n", norms[STEPS - 1], now() - start);
}
