// Reaches the driver without linking it. Usage: lookup dlsym|proc-address|per-thread|old-proc-address
#include <dlfcn.h>
#include <errno.h>

#include "tests/programs/program.h"

#define TEXT(name) #name
#define FIND(function) ((__typeof__(&(function)))find(#function, TEXT(function)))

static void *driver;

static void *find(const char *name, const char *symbol) {
  void *function = NULL;
  if (is("dlsym")) return dlsym(driver, symbol);
  if (is("old-proc-address")) {
    CUresult (*look_up)(const char *, void **, int, cuuint64_t) = dlsym(driver, "cuGetProcAddress");
    CHECK(look_up(name, &function, 11080, 0));
    return function;
  }
  // As the runtime does, ask cuGetProcAddress for itself first.
  __typeof__(&cuGetProcAddress) look_up = dlsym(driver, "cuGetProcAddress_v2");
  CHECK(look_up("cuGetProcAddress", (void **)&look_up, CUDA_VERSION, 0, NULL));
  cuuint64_t flags = is("per-thread") ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0;
  CHECK(look_up(name, &function, CUDA_VERSION, flags, NULL));
  return function;
}

static void probe(void *handle, const char *name) {
  errno = EDOM;
  bool found = dlsym(handle, name);
  int error = errno;
  printf("%s: found %d, dlerror %d, errno %d\n", name, found, dlerror() != NULL, error);
}

static void probe_all(void *handle) {
  const char *names[] = {
      "cuInit", "cuLaunchKernel", "nvrtcCompileProgram", "cuptiSubscribe", "sqlite3_open", "unw_backtrace",
      "puts"};
  REPEAT((int)(sizeof names / sizeof *names)) probe(handle, names[i]);
}

int main(int argc, char **argv) {
  variant = argv[argc - 1];
  probe_all(RTLD_DEFAULT);
  driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!driver) return 2;
  CUdeviceptr data;
  CHECK(FIND(cuInit)(0));
  CHECK(FIND(cuDevicePrimaryCtxRetain)(&gpu.context, 0));
  CHECK(FIND(cuCtxSetCurrent)(gpu.context));
  CHECK(FIND(cuModuleLoadData)(&gpu.module, &CUBIN));
  CHECK(FIND(cuModuleGetFunction)(&gpu.spin, gpu.module, "_Z4spinl"));
  CHECK(FIND(cuMemAlloc)(&data, MB));
  CHECK(FIND(cuMemsetD32)(data, 0, 4));
  __typeof__(&cuLaunchKernel) launch = FIND(cuLaunchKernel);
  REPEAT(50) CHECK(launch(gpu.spin, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&(long){US}}, NULL));  // @launch
  CHECK(FIND(cuStreamSynchronize)(NULL));
  CHECK(FIND(cuDevicePrimaryCtxRelease)(0));
  probe_all(RTLD_DEFAULT);
  probe_all(RTLD_NEXT);
  probe_all(driver);
}
