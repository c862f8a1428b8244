// A kernel that writes its result late, so that a reader that does not wait sees old values.
#pragma once
#include "common.h"

constexpr int WORDS = GRID * BLOCK;
constexpr size_t BYTES = WORDS * sizeof(int);

__device__ inline int compute_for(long long ns, int value) {
  for (long long stop = gpu_time() + ns; gpu_time() < stop;) {
  }
  return value;
}

__global__ void produce(int *result, int value, long long ns) {
  result[blockIdx.x * blockDim.x + threadIdx.x] = compute_for(ns, value);
}
