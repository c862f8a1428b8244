// Driver API only, in a context of its own: loads PTX and launches it 30 times each with
// kernelParams, the `extra` buffer and cuLaunchKernelEx. Build with -x c++ -cudart=none -lcuda.
#include <cuda.h>
#include <cstdio>
#include <cstdlib>
#define CK(x)                                                                  \
  do {                                                                         \
    if (CUresult r = (x)) printf("line %d: error %d\n", __LINE__, r), exit(1); \
  } while (0)
static const char ptx[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n"
    ".visible .entry marker(.param .u32 step, .param .u64 sum) {\n.reg .u32 %v;\n.reg .u64 %a;\n"
    "ld.param.u32 %v, [step];\nld.param.u64 %a, [sum];\ncvta.to.global.u64 %a, %a;\n"
    "red.global.add.u32 [%a], %v;\nret;\n}\n";
int main() {
  CUdevice dev;
  CUcontext ctx;
  CUmodule module;
  CUfunction marker;
  CUdeviceptr d;
  unsigned sums[3] = {};
  CK(cuInit(0));
  CK(cuDeviceGet(&dev, 0));
  CK(cuCtxCreate(&ctx, nullptr, 0, dev));
  CK(cuModuleLoadData(&module, ptx));
  CK(cuModuleGetFunction(&marker, module, "marker"));
  CK(cuMemAlloc(&d, sizeof sums));
  CK(cuMemsetD32(d, 0, 3));
  struct {
    unsigned step;
    CUdeviceptr sum;
  } buffer = {};  // the kernel's layout: offsets 0 and 8
  size_t size = sizeof buffer;
  void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &buffer, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  CUlaunchConfig config = {};
  config.gridDimX = 3;
  config.gridDimY = config.gridDimZ = config.blockDimX = config.blockDimY = config.blockDimZ = 1;
  for (unsigned i = 1; i <= 30; i++) {
    void *params[] = {&i, &d};
    CK(cuLaunchKernel(marker, 1, 1, 1, 1, 1, 1, 0, nullptr, params, nullptr));
    buffer = {i, d + 4};
    CK(cuLaunchKernel(marker, 1, 1, 1, 2, 1, 1, 0, nullptr, nullptr, extra));
    buffer = {i, d + 8};
    CK(cuLaunchKernelEx(&config, marker, nullptr, extra));
  }
  CK(cuMemcpyDtoH(sums, d, sizeof sums));
  CK(cuMemFree(d));
  CK(cuModuleUnload(module));
  CK(cuCtxDestroy(ctx));
  printf("kernelParams %u, extra %u, cuLaunchKernelEx %u\n", sums[0], sums[1], sums[2]);
  return sums[0] != 465 || sums[1] != 2 * 465 || sums[2] != 3 * 465;
}
