#include "analyzer/render/source.h"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/util/fields.h"
#include "analyzer/util/file.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"

enum { CONTEXT_LINES = 3, MAX_LINE_BYTES = 200, MAX_FILE_BYTES = 4 << 20 };

static bool is_source_name(const char *path) {
  static const char *const extensions[] = {".c",   ".cc", ".cpp", ".cxx", ".cu",  ".cuh",
                                           ".h",   ".hh", ".hpp", ".hxx", ".inl", ".py",
                                           ".pyx", ".rs", ".jl",  ".f90", ".cuf"};
  const char *extension = strrchr(path_name(path), '.');
  for (size_t i = 0; extension && i < COUNT_OF(extensions); i++) {
    if (!strcasecmp(extension, extensions[i])) return true;
  }
  return false;
}

// The name is judged after links are followed: a link named train.py may lead anywhere.
static char *read_source(const char *path, struct stat *status) {
  char *real = path[0] == '/' ? realpath(path, NULL) : NULL;
  int file = real && is_source_name(real) ? open_regular_file(real) : -1;
  free(real);
  if (file < 0) return NULL;
  char *text = NULL;
  if (fstat(file, status) == 0 && status->st_size <= MAX_FILE_BYTES) {
    size_t size = (size_t)status->st_size;
    text = allocate(size + 1, 1);
    if (read(file, text, size) != (ssize_t)size || memchr(text, 0, size)) {
      free(text);
      text = NULL;
    }
  }
  close(file);
  return text;
}

json_t *source_excerpt(const json_t *location, double recorded_unix_s) {
  long long wanted = field_int(location, "line"), number = 0;
  struct stat status;
  char *text = wanted > 0 ? read_source(field_text(location, "file"), &status) : NULL;
  if (!text) return NULL;
  long long first = wanted > CONTEXT_LINES ? wanted - CONTEXT_LINES : 1;
  json_t *lines = json_array();
  for (char *rest = text; rest && *rest && number < wanted + CONTEXT_LINES;) {
    const char *line = strsep(&rest, "\n");
    if (++number < first) continue;
    size_t length = strcspn(line, "\r");
    bool cut = length > MAX_LINE_BYTES;
    json_array_append_new(
        lines, json_formatted("%.*s%s", cut ? MAX_LINE_BYTES : (int)length, line, cut ? "..." : ""));
  }
  free(text);
  if (number >= wanted)
    return json_pack("{s:I,s:o,s:b}", "first_line", first, "lines", lines, "changed",
                     (double)status.st_mtime > recorded_unix_s + 1);
  json_decref(lines);
  return NULL;
}
