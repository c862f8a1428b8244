// Another tool's preload: counts launches, and passes them on through RTLD_NEXT.
#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>

static int launches;

__attribute__((visibility("default"))) CUresult cuLaunchKernel(
    CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
    unsigned block_y, unsigned block_z, unsigned shared, CUstream stream, void **arguments, void **extra) {
  __typeof__(&cuLaunchKernel) next = dlsym(RTLD_NEXT, "cuLaunchKernel");
  launches++;
  return next(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, arguments, extra);
}

__attribute__((destructor)) static void report(void) {
  if (launches) printf("counted %d launches\n", launches);
}
