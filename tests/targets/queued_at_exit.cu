// Returns from main with a second of work still queued.
#include "target.h"

__global__ void marker_slow(long long cycles) {
  for (long long start = clock64(); clock64() - start < cycles;) {
  }
}

int main() {
  for (int i = 0; i < 20; i++) marker_slow<<<1, 1>>>(90000000);
  CHECK(cudaGetLastError());
  puts("queued");
}
