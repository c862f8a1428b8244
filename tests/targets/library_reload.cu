// Opens, uses and closes the shared libraries of NVRTC and the CUDA runtime three times, and prints whether
// each is really gone. Each round compiles a kernel and runs it five times.
#include <dlfcn.h>
#include <nvrtc.h>

#include "ptx.h"

#define LOOK_UP(library, name) reinterpret_cast<decltype(&name)>(dlsym(library, #name))

static const std::string CUDA_MAJOR = std::to_string(CUDA_VERSION / 1000);

static std::string compile(void *nvrtc) {
  const char *source = "extern \"C\" __global__ void marker_compiled(int *n) { atomicAdd(n, 1); }";
  nvrtcProgram program;
  size_t size = 0;
  CHECK(LOOK_UP(nvrtc, nvrtcCreateProgram)(&program, source, "marker.cu", 0, nullptr, nullptr));
  CHECK(LOOK_UP(nvrtc, nvrtcCompileProgram)(program, 0, nullptr));
  CHECK(LOOK_UP(nvrtc, nvrtcGetPTXSize)(program, &size));
  std::string ptx(size, '\0');
  CHECK(LOOK_UP(nvrtc, nvrtcGetPTX)(program, ptx.data()));
  CHECK(LOOK_UP(nvrtc, nvrtcDestroyProgram)(&program));
  return ptx;
}

template <typename Use>
static void with_library(const std::string &name, Use use) {
  void *library = dlopen(name.c_str(), RTLD_NOW);
  CHECK(library == nullptr);
  use(library);
  CHECK(dlclose(library));
  void *left = dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD);
  printf("%s %s\n", name.c_str(), left ? "stays" : "is gone");
  if (left) dlclose(left);
}

int main() {
  int *counter = new_counter();
  for (int round = 0; round < 3; round++) {
    CUmodule module;
    CUfunction function;
    with_library("libnvrtc.so." + CUDA_MAJOR,
                 [&](void *nvrtc) { CHECK(cuModuleLoadData(&module, compile(nvrtc).c_str())); });
    CHECK(cuModuleGetFunction(&function, module, "marker_compiled"));
    launch_function(function, counter, 5);
    with_library("libcudart.so." + CUDA_MAJOR,
                 [](void *runtime) { CHECK(LOOK_UP(runtime, cudaDeviceSynchronize)()); });
  }
  print_counter("kernels", counter);
}
