#include "analyzer/render/output.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/util/file.h"
#include "analyzer/util/leftovers.h"

static bool is_database(const char *path) {
  static const char magic[] = "SQLite format 3";
  char start[sizeof magic];
  int file = open_regular_file(path);
  if (file < 0) return false;
  bool matches = read(file, start, sizeof start) == sizeof start && !memcmp(start, magic, sizeof magic);
  close(file);
  return matches;
}

FILE *output_open(const char *path, Error *error) {
  if (!strcmp(path, "-")) return stdout;
  if (is_database(path)) {
    fail(error, "%s is a trace or another database, and is not overwritten", path);
    return NULL;
  }
  // A device, a pipe or a link is not cuwhy's to remove.
  struct stat file;
  if (lstat(path, &file) != 0 || (S_ISREG(file.st_mode) && access(path, W_OK) == 0)) leftover_add(path);
  FILE *out = fopen(path, "we");
  if (out) return out;
  fail(error, "cannot write %s: %s", path, strerror(errno));
  leftover_forget(path);
  return NULL;
}

bool output_close(FILE *out, const char *path, Error *error) {
  if (out == stdout) return true;
  bool failed = ferror(out);
  failed |= fclose(out) != 0;
  if (failed) fail(error, "cannot write %s: %s", path, strerror(errno));
  leftover_forget(path);
  return !failed;
}
