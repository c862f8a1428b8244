// Leaves its directory and drops cuwhy's variables before CUDA starts, then clears the whole environment and
// moves into a directory that it removes. Ten kernels after each.
#include <unistd.h>

#include "target.h"

int main() {
  CHECK(chdir("/"));
  unsetenv("CUWHY_OUTPUT");
  unsetenv("LD_PRELOAD");
  int *counter = new_counter();
  launch_markers(counter, 10);
  print_counter("elsewhere", counter);

  char directory[] = "/tmp/chdir_clearenv.XXXXXX";
  CHECK(clearenv());
  CHECK(!mkdtemp(directory) || chdir(directory) || rmdir(directory));
  usleep(300000);
  launch_markers(counter, 10);
  print_counter("nowhere", counter);
  printf("environment %s\n", environ && *environ ? "refilled" : "empty");
}
