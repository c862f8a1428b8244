// Launches when it is called: five times by a linked call, and five times through dlsym, as the runtime does.
#include <dlfcn.h>

#include "tests/programs/program.h"

__attribute__((visibility("default"))) void run(void) {
  use_device(0);
  REPEAT(5) SPIN(NULL, US);
  __typeof__(&cuLaunchKernel) launch = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
  REPEAT(5) CHECK(launch(gpu.spin, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&(long){US}}, NULL));
  SYNC();
}
