#include "analyzer/trace/files.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/util/file.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"

static int is_trace_name(const struct dirent *entry) {
  // Archives made on macOS hold a "._" twin of each file.
  return ends_with(entry->d_name, ".db") && !starts_with(entry->d_name, "._");
}

TraceFiles trace_files_in(const char *directory) {
  struct dirent **entries = NULL;
  int count = scandir(directory, &entries, is_trace_name, versionsort);
  TraceFiles files = {.count = count > 0 ? (size_t)count : 0};
  files.paths = allocate(files.count, sizeof(char *));
  for (size_t i = 0; i < files.count; i++) {
    files.paths[i] = path_join(directory, entries[i]->d_name);
    free(entries[i]);
  }
  free(entries);
  return files;
}

static bool explain_empty_folder(const char *directory, Error *error) {
  char *note = path_join(directory, NOTHING_RECORDED_NOTE);
  char reason[768] = "";
  int descriptor = open_regular_file(note);
  free(note);
  if (descriptor >= 0) {
    if (read(descriptor, reason, sizeof reason - 1) > 0) reason[strcspn(reason, "\n")] = '\0';
    close(descriptor);
  }
  if (*reason) return fail(error, "nothing was recorded in %s: %s", directory, reason);
  return fail(error, "%s holds no trace: a process writes a .db file only once it uses CUDA or NVRTC",
              directory);
}

bool trace_files_list(const char *path, TraceFiles *files, Error *error) {
  *files = (TraceFiles){0};
  struct stat status;
  if (stat(path, &status) || access(path, R_OK))
    return fail(error, "cannot read the trace %s: %s", path, strerror(errno));
  if (!S_ISDIR(status.st_mode)) {
    *files = (TraceFiles){.paths = allocate(1, sizeof(char *)), .count = 1};
    files->paths[0] = format_text("%s", path);
    return true;
  }
  *files = trace_files_in(path);
  if (files->count) return true;
  trace_files_free(files);
  return explain_empty_folder(path, error);
}

void trace_files_free(TraceFiles *files) {
  for (size_t i = 0; i < files->count; i++) free(files->paths[i]);
  free(files->paths);
  *files = (TraceFiles){0};
}
