#include "analyzer/run/installation.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/util/file.h"
#include "analyzer/util/memory.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define LIBRARY_NAME "libcuwhy.so"
// The loader splits at the first two, and expands $ORIGIN and its like.
#define UNSAFE_CHARACTERS " :$"

char *installed_library(Error *error) {
  char *executable = realpath("/proc/self/exe", NULL);
  char *directory = path_directory(executable ? executable : "");
  char *expected = path_join(directory, "../lib/" LIBRARY_NAME);
  char *library = realpath(expected, NULL);
  if (!library) fail(error, "the installation is incomplete: cannot find %s", expected);
  free(expected);
  free(directory);
  free(executable);
  return library;
}

// Whoever can write there could have their code loaded into the program.
static bool make_private_directory(const char *path) {
  struct stat status;
  mkdir(path, 0700);
  return !lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
         !(status.st_mode & 077);
}

// Links the folder, in which the library finds the others that it loads.
static char *link_library(const char *library, const char *root) {
  char *target = path_directory(library);
  char *directory = format_text("%s/cuwhy-%u", root, (unsigned)geteuid());
  char *link = format_text("%s/lib-%016" PRIx64, directory, (uint64_t)XXH3_64bits(target, strlen(target)));
  bool linked = !strpbrk(link, UNSAFE_CHARACTERS) && make_private_directory(directory) &&
                (!symlink(target, link) || errno == EEXIST);
  char *path = linked ? path_join(link, LIBRARY_NAME) : NULL;
  free(link);
  free(directory);
  free(target);
  return path;
}

char *preloadable_library(Error *error) {
  char *library = installed_library(error);
  if (!library || !strpbrk(library, UNSAFE_CHARACTERS)) return library;
  const char *roots[] = {temporary_directory(), "/tmp", "/var/tmp"};
  char *linked = NULL;
  for (size_t i = 0; !linked && i < COUNT_OF(roots); i++) linked = link_library(library, roots[i]);
  if (!linked)
    fail(error,
         "LD_PRELOAD cannot hold the path %s, and no link to it can be made; set TMPDIR to a folder that you "
         "can write",
         library);
  free(library);
  return linked;
}
