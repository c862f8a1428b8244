// A kernel for samples that compile at run time, and the code that runs it.
#pragma once
#include <cuda.h>
#include <nvrtc.h>
#include <string>
#include "common.h"

// Needs a definition of `float shape(float)` before it.
inline const std::string FILTER_SOURCE = R"(
extern "C" __global__ void filter(float* out, long long ns) {
  float x = 0.001f * threadIdx.x;
  long long began, t;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(began));
  do {
    x = shape(x);
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t));
  } while (t - began < ns);
  out[blockIdx.x * blockDim.x + threadIdx.x] = x;
})";
inline const char *const FILTER_OPTIONS[] = {"--gpu-architecture=sm_90", "--no-cache"};

// Destroys the compiled program and returns its machine code.
inline std::string take_cubin(nvrtcProgram program) {
  size_t size;
  CHECK(nvrtcGetCUBINSize(program, &size));
  std::string cubin(size, '\0');
  CHECK(nvrtcGetCUBIN(program, cubin.data()));
  CHECK(nvrtcDestroyProgram(&program));
  return cubin;
}

class FilterRunner {
  float *out;
  CUfunction filter;

 public:
  FilterRunner() { CHECK(cudaMalloc(&out, GRID * BLOCK * sizeof(float))); }
  void load(const std::string &cubin) {
    CUmodule module;
    CHECK(cuModuleLoadData(&module, cubin.data()));
    CHECK(cuModuleGetFunction(&filter, module, "filter"));
  }
  void run(long long ns) {
    void *args[] = {&out, &ns};
    CHECK(cuLaunchKernel(filter, GRID, 1, 1, BLOCK, 1, 1, 0, nullptr, args, nullptr));
    FINISH();
  }
};
