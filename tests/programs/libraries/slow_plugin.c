// Holds the loader's lock for a while before it uses CUDA.
#include "tests/programs/program.h"

__attribute__((constructor)) static void on_load(void) {
  sleep_ns(100 * MS);
  use_device(0);
  REPEAT(5) SPIN(NULL, US);
  SYNC();
}
