// Fault: a helper creates and destroys a cuBLAS handle for each matrix product.
// Fix: create the handle once.
#include <cublas_v2.h>
#include "common.h"

constexpr int SIZE = 2048, PRODUCTS = 400;

static void multiply(cublasHandle_t handle, const float *a, float *c) {
  const float one = 1, zero = 0;
  CHECK(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, SIZE, SIZE, SIZE, &one, a, SIZE, a, SIZE, &zero, c, SIZE));
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  float *a, *c;
  CHECK(cudaMalloc(&a, SIZE * SIZE * sizeof(float)));
  CHECK(cudaMalloc(&c, SIZE * SIZE * sizeof(float)));
  CHECK(cudaMemset(a, 0, SIZE * SIZE * sizeof(float)));
  cublasHandle_t kept;
  CHECK(cublasCreate(&kept));
  multiply(kept, a, c);
  FINISH();

  double start = now();
  for (int i = 0; i < PRODUCTS; i++) {
    host_work(0.0002);
    cublasHandle_t handle = kept;
    if (slow) CHECK(cublasCreate(&handle));  // blame
    multiply(handle, a, c);
    if (slow) CHECK(cublasDestroy(handle));  // blame
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
