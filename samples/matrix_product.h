// A cuBLAS workload: one product takes about 2.7 ms on an H100.
#pragma once
#include <cublas_v2.h>
#include "common.h"

struct MatrixProduct {
  static constexpr int SIZE = 4096, ELEMENTS = SIZE * SIZE;
  float *input, *output;

  MatrixProduct() {
    CHECK(cudaMalloc(&input, ELEMENTS * sizeof(float)));
    CHECK(cudaMalloc(&output, ELEMENTS * sizeof(float)));
    CHECK(cudaMemset(input, 0, ELEMENTS * sizeof(float)));
    FINISH();
  }
  void enqueue(cublasHandle_t blas) const {
    const float one = 1, zero = 0;
    CHECK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, SIZE, SIZE, SIZE, &one, input, SIZE, input, SIZE, &zero,
                      output, SIZE));
  }
};
