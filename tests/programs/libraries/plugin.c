// Uses CUDA while it is loaded and unloaded, when its thread holds the loader's lock.
#include "tests/programs/program.h"

__attribute__((constructor)) static void on_load(void) {
  use_device(0);
  REPEAT(5) SPIN(NULL, US);  // @load
  SYNC();
}

__attribute__((destructor)) static void on_unload(void) {
  REPEAT(5) SPIN(NULL, US);  // @unload
  SYNC();
  CHECK(cuModuleUnload(gpu.module));
  CHECK(cuDevicePrimaryCtxRelease(0));
}
