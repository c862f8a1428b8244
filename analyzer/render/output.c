#include "analyzer/render/output.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/util/file.h"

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
  FILE *out = fopen(path, "we");
  if (!out) fail(error, "cannot write %s: %s", path, strerror(errno));
  return out;
}

bool output_close(FILE *out, const char *path, Error *error) {
  if (out == stdout) return true;
  bool failed = ferror(out);
  if (fclose(out) != 0 || failed) return fail(error, "cannot write %s: %s", path, strerror(errno));
  return true;
}
