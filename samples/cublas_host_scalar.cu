// Fault: cublasSdot returns its result to the host, so each step waits for the GPU before it plans the next.
// Fix: let cuBLAS write the results to device memory.
#include <cublas_v2.h>
#include "common.h"

constexpr int STEPS = 200, LENGTH = 1 << 26;

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  cublasHandle_t blas;
  CHECK(cublasCreate(&blas));
  float *vector, *norms, norm;
  CHECK(cudaMalloc(&vector, LENGTH * sizeof(float)));
  CHECK(cudaMalloc(&norms, STEPS * sizeof(float)));
  CHECK(cudaMemset(vector, 0, LENGTH * sizeof(float)));
  CHECK(cublasSetPointerMode(blas, slow ? CUBLAS_POINTER_MODE_HOST : CUBLAS_POINTER_MODE_DEVICE));
  CHECK(cublasSdot(blas, LENGTH, vector, 1, vector, 1, slow ? &norm : norms));
  spin<<<GRID, BLOCK>>>(100 * US);
  FINISH();

  double start = now();
  for (int step = 0; step < STEPS; step++) {
    host_work(0.0015);  // plan the step
    spin<<<GRID, BLOCK>>>(2 * MS);
    CHECK(cublasSdot(blas, LENGTH, vector, 1, vector, 1, slow ? &norm : norms + step));  // blame
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
