// Links no CUDA library: reaches the driver through dlopen and cuGetProcAddress, probes for
// optional symbols, and launches PTX 50 times. Build with -x c++ -cudart=none.
#include <cuda.h>
#include <dlfcn.h>
#include <cstdio>
#include <cstdlib>
static const char ptx[] =
    ".version 8.0\n.target sm_90\n.address_size 64\n"
    ".visible .entry marker(.param .u64 n) {\n.reg .u64 %a;\nld.param.u64 %a, [n];\n"
    "cvta.to.global.u64 %a, %a;\nred.global.add.u32 [%a], 1;\nret;\n}\n";
static decltype(&cuGetProcAddress) get_proc;
template <class F, class... A>
static void call(const char *name, A... args) {
  void *fn = nullptr;
  CUresult r = get_proc(name, &fn, 12000, CU_GET_PROC_ADDRESS_DEFAULT, nullptr);
  if (r == CUDA_SUCCESS) r = fn ? reinterpret_cast<F>(fn)(args...) : CUDA_ERROR_NOT_FOUND;
  if (r != CUDA_SUCCESS) printf("%s failed: %d\n", name, r), exit(1);
}
#define CU(f, ...) call<decltype(&f)>(#f, __VA_ARGS__)
int main() {
  const char *names[] = {"cuInit", "nvrtcCompileProgram", "sqlite3_open", "puts"};
  for (const char *name : names) {
    bool found = dlsym(RTLD_DEFAULT, name), error = dlerror();
    printf("%s: found %d, dlerror %d\n", name, found, error);
  }
  void *lib = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!lib || !(get_proc = (decltype(get_proc))dlsym(lib, "cuGetProcAddress_v2"))) return 2;
  CUdevice dev;
  CUcontext ctx;
  CUmodule module;
  CUfunction marker;
  CUdeviceptr d;
  int n = -1;
  CU(cuInit, 0);
  CU(cuDeviceGet, &dev, 0);
  CU(cuDevicePrimaryCtxRetain, &ctx, dev);
  CU(cuCtxSetCurrent, ctx);
  CU(cuModuleLoadData, &module, ptx);
  CU(cuModuleGetFunction, &marker, module, "marker");
  CU(cuMemAlloc, &d, sizeof n);
  CU(cuMemsetD32, d, 0, 1);
  void *args[] = {&d};
  for (int i = 0; i < 50; i++) CU(cuLaunchKernel, marker, 1, 1, 1, 1, 1, 1, 0, nullptr, args, nullptr);
  CU(cuMemcpyDtoH, &n, d, sizeof n);
  CU(cuModuleUnload, module);
  CU(cuDevicePrimaryCtxRelease, dev);
  printf("%d kernels\n", n);
}
