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

size_t trace_files_count(const char *directory) {
  TraceFiles files = trace_files_in(directory);
  size_t count = files.count;
  trace_files_free(&files);
  return count;
}

bool trace_nothing_recorded(const char *directory, Error *reason) {
  if (trace_files_count(directory)) return false;
  char *note = path_join(directory, NOTHING_RECORDED_NOTE);
  int descriptor = open_regular_file(note);
  free(note);
  if (descriptor < 0) return false;
  *reason = (Error){0};
  bool has_reason = read(descriptor, reason->message, sizeof reason->message - 1) > 0;
  reason->message[strcspn(reason->message, "\n")] = '\0';
  close(descriptor);
  return has_reason;
}

// Returns the path of one, or NULL.
static char *trace_in_subfolder(const char *directory) {
  char *found = NULL;
  DIR *listing = opendir(directory);
  for (const struct dirent *entry; listing && !found && (entry = readdir(listing));) {
    if (entry->d_name[0] == '.') continue;
    char *path = path_join(directory, entry->d_name);
    if (trace_files_count(path)) found = format_text("%s", path);
    free(path);
  }
  if (listing) closedir(listing);
  return found;
}

static bool explain_empty_folder(const char *directory, Error *error) {
  Error reason;
  if (trace_nothing_recorded(directory, &reason))
    return fail(error, "nothing was recorded in %s: %s", directory, reason.message);
  char *inner = trace_in_subfolder(directory);
  if (inner)
    fail(error, "%s holds no trace itself; did you mean %s?", directory, inner);
  else
    fail(error, "%s holds no trace: a process writes a .db file only once it uses CUDA or NVRTC", directory);
  free(inner);
  return false;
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
