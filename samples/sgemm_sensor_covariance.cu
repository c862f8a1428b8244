// Fault: covariances come from a batched SGEMM in cuBLAS's default mode, without tensor cores.
// Fix: the handle allows TF32.
#include <cublas_v2.h>
#include "common.h"
#include "noise.h"

constexpr int ARRAYS = 64, SENSORS = 512, SAMPLES = 8192, WINDOWS = 100;
constexpr int PER_ARRAY = SENSORS * SAMPLES, READINGS = ARRAYS * PER_ARRAY, PER_MATRIX = SENSORS * SENSORS;

__global__ void record(float *readings) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < READINGS) readings[i] = noise(i, 1);
}

int main(int argc, char **argv) {
  bool fixed = !parse_slow(argc, argv);
  float *readings, *covariance;
  CHECK(cudaMalloc(&readings, READINGS * sizeof(float)));
  CHECK(cudaMalloc(&covariance, ARRAYS * PER_MATRIX * sizeof(float)));
  CHECK(cudaMemset(covariance, 0, ARRAYS * PER_MATRIX * sizeof(float)));
  record<<<(READINGS + 255) / 256, 256>>>(readings);

  cublasHandle_t blas;
  CHECK(cublasCreate(&blas));
  if (fixed) CHECK(cublasSetMathMode(blas, CUBLAS_TF32_TENSOR_OP_MATH));

  // A running average of X'X, where X holds one column of samples per sensor.
  const float keep = 0.9f, gain = (1.0f - keep) / SAMPLES;
  auto update = [&] {
    CHECK(cublasSgemmStridedBatched(blas, CUBLAS_OP_T, CUBLAS_OP_N, SENSORS, SENSORS,            // blame
                                    SAMPLES, &gain,                                              // blame
                                    readings, SAMPLES, PER_ARRAY, readings, SAMPLES, PER_ARRAY,  // blame
                                    &keep, covariance, SENSORS, PER_MATRIX, ARRAYS));            // blame
  };
  update();

  FINISH();
  double start = now();
  for (int i = 0; i < WINDOWS; i++) update();
  FINISH();
  double seconds = now() - start;
  float variance;
  CHECK(cudaMemcpy(&variance, covariance, sizeof variance, cudaMemcpyDeviceToHost));
  printf("first variance %.3f\nseconds=%.4f\n", variance, seconds);
}
