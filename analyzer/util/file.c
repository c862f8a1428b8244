#include "analyzer/util/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"

int open_regular_file(const char *path) {
  struct stat status;
  if (stat(path, &status)) return -1;
  // Files under /proc are regular and of size 0, and reading some of them blocks.
  if (S_ISREG(status.st_mode) && status.st_size > 0) return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  errno = EINVAL;
  return -1;
}

char *path_join(const char *directory, const char *name) {
  return format_text("%s%s%s", directory, ends_with(directory, "/") ? "" : "/", name);
}

char *path_directory(const char *path) {
  const char *slash = strrchr(path, '/');
  if (!slash) return format_text(".");
  return format_text("%.*s", slash == path ? 1 : (int)(slash - path), path);
}

bool make_directories(const char *path) {
  char *partial = format_text("%s/", path);
  int failure = ENOTDIR;
  for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    if (mkdir(partial, 0777) && errno != EEXIST) failure = errno;
    *slash = '/';
  }
  free(partial);
  struct stat status;
  if (!stat(path, &status) && S_ISDIR(status.st_mode)) return true;
  errno = failure;
  return false;
}

const char *temporary_directory(void) {
  const char *directory = getenv("TMPDIR");
  return directory && *directory == '/' ? directory : "/tmp";
}
