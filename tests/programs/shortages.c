// Programs that run short of device memory.
#include <dlfcn.h>
#include <sys/mman.h>

#include "tests/programs/program.h"

static void before_any_work(void) {
  use_device(0);
  CUdeviceptr weights;
  EXPECT(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&weights, 40960 * MB));
}

static void on_the_emptier_gpu(void) {
  use_device(0);
  device_memory(30720 * MB);
  use_device(1);
  REPEAT(60) {
    device_memory(256 * MB);
    SPIN(0, MS);
    SYNC();
  }
}

// Its old place is taken before the allocator's library is loaded again.
static void reloaded_allocator(void) {
  use_device(0);
  REPEAT(2) {
    void *pool = dlopen(getenv("POOL"), RTLD_NOW | RTLD_LOCAL);
    char *tensor_new = dlsym(pool, "tensor_new");
    ((int (*)(size_t))tensor_new)(MB);
    dlclose(pool);
    size_t page = (size_t)getpagesize();
    (void)!mmap(tensor_new - (size_t)tensor_new % page, page, PROT_NONE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  }
  puts("done");
}

SCENARIOS(SCENARIO(before_any_work), SCENARIO(on_the_emptier_gpu), SCENARIO(reloaded_allocator))
