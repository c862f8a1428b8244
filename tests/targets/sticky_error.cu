// Ten kernels run, then one writes to a wild address. Every later call must report that error, and the
// launches after it are refused. Exits with 3.
#include <unistd.h>

#include "target.h"

__global__ void write_to(int *address) { *address = 1; }

static void show(const char *what, cudaError_t error) { printf("%s: %s\n", what, cudaGetErrorName(error)); }

int main() {
  int *counter = new_counter();
  launch_markers(counter, 10);
  print_counter("before", counter);
  write_to<<<1, 1>>>(reinterpret_cast<int *>(16));
  show("sync", cudaDeviceSynchronize());
  usleep(500000);
  marker<<<1, 1>>>(counter);
  show("launch", cudaGetLastError());
  void *more = nullptr;
  show("allocation", cudaMalloc(&more, 64));
  show("free", cudaFree(counter));
  return 3;
}
