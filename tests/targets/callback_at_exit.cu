// Returns from main while a host function still waits behind a long kernel. The wait for GPU times must
// not give it a chance to run that it would not have had.
#include "target.h"

__global__ void slow(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {
  }
}

static void never_reached(void *) { _Exit(9); }

int main() {
  int *counter = new_counter();
  launch_markers(counter, 10);
  print_counter("main", counter);
  slow<<<1, 1>>>(2000000000);
  CHECK(cudaLaunchHostFunc(nullptr, never_reached, nullptr));
  return 3;
}
