// Never uses CUDA. Prints its threads, descriptors and libraries, and exits with 5.
#include <glob.h>
#include <link.h>

#include "tests/programs/program.h"

static void print_count(const char *pattern) {
  glob_t found;
  CHECK(glob(pattern, 0, NULL, &found));
  printf("%s: %zu\n", pattern, found.gl_pathc);
  globfree(&found);
}

static int print_library(struct dl_phdr_info *library, size_t size, void *unused) {
  (void)size, (void)unused;
  if (!strstr(library->dlpi_name, "libcuwhy")) puts(library->dlpi_name);
  return 0;
}

int main(void) {
  clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
  sleep_ns(20 * MS);
  print_count("/proc/self/task/*");
  print_count("/proc/self/fd/*");
  dl_iterate_phdr(print_library, NULL);
  return 5;
}
