// Runs ten kernels and replaces itself, twice: three programs with one process id.
#include <unistd.h>

#include "target.h"

int main(int count, char **arguments) {
  int *counter = new_counter();
  launch_markers(counter, 10);
  print_counter(arguments[count - 1][0] == '-' ? arguments[count - 1] : "first", counter);
  if (count == 1) execl("/proc/self/exe", arguments[0], "-second", nullptr);
  if (count == 2) execl("/proc/self/exe", arguments[0], "-second", "-third", nullptr);
  return count != 3;
}
