// Fault: plug-ins are shipped only as PTX, so the driver compiles each one when it is loaded.
// Fix: ship machine code (a cubin) for this GPU.
#include <cuda.h>
#include <nvrtc.h>
#include <string>
#include "common.h"

constexpr int PLUGINS = 16;
static const char *SOURCE = R"(
extern "C" __global__ void filter(float* out, long long ns) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = 0.001f * i;
  long long began, t;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(began));
  do {
#pragma unroll
    for (int k = 1; k <= 4; k++) x = sinf(x * k) + logf(k + x * x);
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(t));
  } while (t - began < ns);
  out[i] = x;
})";

static void run_plugin(CUmodule module, float *out, long long ns) {
  void *args[] = {&out, &ns};
  CUfunction filter;
  CHECK(cuModuleGetFunction(&filter, module, "filter"));
  CHECK(cuLaunchKernel(filter, GRID, 1, 1, BLOCK, 1, 1, 0, nullptr, args, nullptr));
  FINISH();
}

int main(int argc, char **argv) {
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  bool slow = parse_slow(argc, argv);
  float *out;
  CHECK(cudaMalloc(&out, GRID * BLOCK * sizeof(float)));

  // One compilation stands in for the build system and yields both forms of the plug-in.
  nvrtcProgram program;
  const char *arch = "--gpu-architecture=sm_90";
  CHECK(nvrtcCreateProgram(&program, SOURCE, "filter.cu", 0, nullptr, nullptr));
  CHECK(nvrtcCompileProgram(program, 1, &arch));
  size_t ptx_size, cubin_size;
  CHECK(nvrtcGetPTXSize(program, &ptx_size));
  CHECK(nvrtcGetCUBINSize(program, &cubin_size));
  std::string ptx(ptx_size, '\0'), cubin(cubin_size, '\0');
  CHECK(nvrtcGetPTX(program, ptx.data()));
  CHECK(nvrtcGetCUBIN(program, cubin.data()));
  CUmodule module;
  CHECK(cuModuleLoadData(&module, cubin.data()));
  run_plugin(module, out, 100 * US);

  double start = now();
  for (int p = 0; p < PLUGINS; p++) {
    std::string text = "// plug-in " + std::to_string(p) + "\n" + ptx;  // no two texts are equal
    if (slow)
      CHECK(cuModuleLoadData(&module, text.c_str()));  // blame
    else
      CHECK(cuModuleLoadData(&module, cubin.data()));
    run_plugin(module, out, 20 * MS);
  }
  FINISH();
  printf("seconds=%.4f\n", now() - start);
}
