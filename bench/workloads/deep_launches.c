// Launches from the bottom of a deep native stack, on the simulated driver. Usage: deep_launches COUNT
#include "tests/programs/program.h"

enum { DEPTH = 36, SITES = 4 };

static volatile int returns;

// With main and the C library's frames the stack is 40 deep.
__attribute__((noinline)) static void descend(int depth, int site, CUdeviceptr buffer) {
  if (depth > 1) {
    descend(depth - 1, site, buffer);
  } else if (site % 2) {
    PRODUCE(NULL, site, buffer);
  } else {
    CONSUME(NULL, site, buffer);
  }
  returns++;  // keeps the recursion from becoming a loop
}

int main(int argc, char **argv) {
  if (argc != 2) return 2;
  use_device(0);
  CUdeviceptr buffer = device_memory(MB);
  REPEAT((int)strtol(argv[1], NULL, 10)) descend(DEPTH + i % SITES / 2, i % SITES, buffer);
  SYNC();
  return 0;
}
