// Loads and unloads 20 modules and 20 CUDA libraries, whose handles the driver reuses. Every other one holds
// a marker kernel, and each kernel runs three times: a name kept past an unload changes the count.
#include "ptx.h"

static void run_module(const char *ptx, const char *name, int *counter) {
  CUmodule module;
  CUfunction function;
  CHECK(cuModuleLoadData(&module, ptx));
  CHECK(cuModuleGetFunction(&function, module, name));
  launch_function(function, counter, 3);
  CHECK(cudaDeviceSynchronize());
  CHECK(cuModuleUnload(module));
}

static void run_library(const char *ptx, const char *name, int *counter) {
  CUlibrary library;
  CUkernel kernel;
  CHECK(cuLibraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0));
  CHECK(cuLibraryGetKernel(&kernel, library, name));
  launch_function(reinterpret_cast<CUfunction>(kernel), counter, 3);
  CHECK(cudaDeviceSynchronize());
  CHECK(cuLibraryUnload(library));
}

int main() {
  int *counter = new_counter();
  for (auto run : {run_module, run_library}) {
    for (int i = 0; i < 20; i++) {
      const char *name = i % 2 ? "other" : "marker_loaded";
      run(counting_ptx(name, i % 2 ? 1000 : 1).c_str(), name, counter);
    }
  }
  print_counter("sum", counter);
}
