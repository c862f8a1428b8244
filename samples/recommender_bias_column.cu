// Fault: a recommender multiplies half-precision vectors of 1,024 factors and a bias.
// Fix: every vector is padded with zeros to 1,088.
#include <cublas_v2.h>
#include <cuda_fp16.h>
#include "common.h"
#include "noise.h"

constexpr int ITEMS = 32768, USERS = 4096, FACTORS = 1024 + 1, PADDED = 1088, BATCHES = 200;

// One block per vector.
__global__ void embed(__half *table, int width, unsigned seed) {
  for (int f = threadIdx.x; f < width; f += blockDim.x)
    table[blockIdx.x * width + f] =
        __float2half(f < FACTORS ? 0.25f * noise(blockIdx.x * FACTORS + f, seed) : 0.0f);
}

int main(int argc, char **argv) {
  int width = parse_slow(argc, argv) ? FACTORS : PADDED;
  __half *items, *users, *scores;
  CHECK(cudaMalloc(&items, sizeof(__half) * ITEMS * width));
  CHECK(cudaMalloc(&users, sizeof(__half) * USERS * width));
  CHECK(cudaMalloc(&scores, sizeof(__half) * ITEMS * USERS));
  embed<<<ITEMS, 256>>>(items, width, 1);

  cublasHandle_t blas;
  CHECK(cublasCreate(&blas));
  const float one = 1.0f, zero = 0.0f;
  auto score = [&](int batch) {
    embed<<<USERS, 256>>>(users, width, 2 + batch);
    CHECK(cublasGemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, ITEMS, USERS, width, &one,             // blame
                       items, CUDA_R_16F, width, users, CUDA_R_16F, width, &zero,             // blame
                       scores, CUDA_R_16F, ITEMS, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));  // blame
  };
  score(0);

  FINISH();
  double start = now();
  for (int batch = 1; batch <= BATCHES; batch++) score(batch);
  FINISH();
  double seconds = now() - start;
  __half first;
  CHECK(cudaMemcpy(&first, scores, sizeof first, cudaMemcpyDeviceToHost));
  printf("first score %.2f\nseconds=%.4f\n", __half2float(first), seconds);
}
