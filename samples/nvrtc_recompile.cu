// Fault: every run of a model compiles the same kernel source again with NVRTC.
// Fix: compile once and keep the module.
#include <cuda.h>
#include <nvrtc.h>
#include <vector>
#include "common.h"

static const char *SOURCE = R"(
extern "C" __global__ void grow(float* population, float rate, int generations) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = 0.25f + 0.2f * sinf(rate * i);
  for (int g = 0; g < generations; g++) x = rate * x * (1.0f - x);
  population[i] = x;
})";

static CUmodule compile_model() {
  nvrtcProgram program;
  const char *options[] = {"--gpu-architecture=sm_90", "--no-cache"};
  CHECK(nvrtcCreateProgram(&program, SOURCE, "grow.cu", 0, nullptr, nullptr));
  CHECK(nvrtcCompileProgram(program, 2, options));  // blame
  size_t size;
  CHECK(nvrtcGetCUBINSize(program, &size));
  std::vector<char> cubin(size);
  CHECK(nvrtcGetCUBIN(program, cubin.data()));
  CHECK(nvrtcDestroyProgram(&program));
  CUmodule module;
  CHECK(cuModuleLoadData(&module, cubin.data()));
  return module;
}

static void run_model(CUmodule module, float *population, float rate) {
  int generations = 3000000;  // about 12 ms
  void *args[] = {&population, &rate, &generations};
  CUfunction grow;
  CHECK(cuModuleGetFunction(&grow, module, "grow"));
  CHECK(cuLaunchKernel(grow, GRID, 1, 1, BLOCK, 1, 1, 0, nullptr, args, nullptr));
  FINISH();
}

int main(int argc, char **argv) {
  bool slow = parse_slow(argc, argv);
  float *population;
  CHECK(cudaMalloc(&population, GRID * BLOCK * sizeof(float)));
  CUmodule kept = compile_model();
  run_model(kept, population, 3.5f);

  double start = now();
  for (int run = 0; run < 16; run++) {
    float rate = 3.5f + 0.01f * run;
    if (slow) {
      CUmodule fresh = compile_model();  // blame
      run_model(fresh, population, rate);
      CHECK(cuModuleUnload(fresh));
    } else {
      run_model(kept, population, rate);
    }
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
