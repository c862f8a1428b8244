// Launches from three threads until it is killed. After each call returns, the thread counts it in a
// mapped file, which outlives the process. Usage: counted_launches FILE
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>

#include "tests/programs/program.h"

enum { THREADS = 3 };

static volatile uint64_t *returned;

// A launch's grid says which thread made it, and its scalar keeps the writer busy with new rows.
static void *launch_for_ever(void *counter) {
  unsigned thread = (unsigned)((uint64_t *)counter - returned);
  CHECK(cuCtxSetCurrent(gpu.context));
  CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
  for (long n = 0;; n++) {
    CHECK(cuLaunchKernel(gpu.spin, 1 + thread, 1, 1, 32, 1, 1, 0, stream, (void *[]){&n}, NULL));
    returned[thread]++;
  }
  return NULL;
}

int main(int argc, char **argv) {
  int file = argc == 2 ? open(argv[1], O_RDWR | O_CREAT | O_TRUNC, 0600) : -1;
  CHECK(ftruncate(file, THREADS * sizeof *returned));
  uint64_t *counters = mmap(NULL, THREADS * sizeof *returned, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  returned = counters;
  use_device(0);
  for (int thread = 1; thread < THREADS; thread++) start_thread(launch_for_ever, &counters[thread]);
  printf("%d\n", getpid());
  fflush(stdout);
  launch_for_ever(&counters[0]);
}
