// Keeps a tensor of each step, in the pool of the library that the first argument names. The line that keeps
// it never grows the pool. The second argument is the number of steps.
#include <dlfcn.h>
#include <stdint.h>

#include "tests/programs/program.h"

int main(int argc, char **argv) {
  EXPECT(3, argc);
  use_device(0);
  void *pool = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  int (*tensor_new)(size_t) = (int (*)(size_t))dlsym(pool, "tensor_new");
  void (*tensor_free)(int) = (void (*)(int))dlsym(pool, "tensor_free");
  tensor_free(tensor_new(10240 * MB));
  REPEAT(strtol(argv[2], NULL, 10)) {
    int scratch = tensor_new(1024 * MB);  // @scratch
    if (scratch < 0) break;
    SPIN(0, 2 * MS);
    tensor_free(scratch);
    tensor_new(1024 * MB);  // @kept
    SPIN(0, 2 * MS);
    SYNC();
  }
  printf("%ld\n", (long)(*(int64_t *)dlsym(pool, "reported_bytes") >> 30));
}
