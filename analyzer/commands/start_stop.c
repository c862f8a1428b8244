#include <sys/stat.h>
#include <unistd.h>

#include "analyzer/commands/command.h"
#include "analyzer/run/folder.h"
#include "analyzer/trace/files.h"
#include "analyzer/util/clock.h"
#include "analyzer/util/file.h"
#include "analyzer/util/memory.h"
#include "store/recover.h"

#define RUN_WAIT_S 3.0

enum { POLL_US = 20000 };

// A job may be running before any of its processes has a file.
static bool may_be_recording(const char *directory) {
  TraceFiles files = trace_files_in(directory);
  bool found = folder_is_in_use(directory);
  for (size_t i = 0; !found && i < files.count; i++) {
    RecordingState state = recording_state(files.paths[i]);
    found = state == RECORDING_RUNNING || state == RECORDING_ELSEWHERE;
  }
  trace_files_free(&files);
  return found;
}

// `cuwhy run &` on the line before may not have claimed its folder yet.
static void wait_for_run(const char *path) {
  double deadline = monotonic_seconds() + RUN_WAIT_S;
  for (struct stat status; monotonic_seconds() < deadline; usleep(POLL_US)) {
    if (stat(path, &status)) continue;
    if (!S_ISDIR(status.st_mode) || folder_is_in_use(path) || trace_files_count(path)) return;
  }
}

static int request(const char *path, bool start) {
  wait_for_run(path);
  struct stat status;
  if (stat(path, &status)) return command_fail("cannot find the trace %s: %m", path);
  char *directory = S_ISDIR(status.st_mode) ? format_text("%s", path) : path_directory(path);
  Error error;
  bool sent = may_be_recording(directory)
                  ? recording_request(directory, start, error.message, sizeof error.message)
                  : fail(&error, "no running program records into %s", directory);
  free(directory);
  return sent ? EXIT_SUCCESS : command_error(&error);
}

static int run_start(const Arguments *arguments) { return request(arguments->words[0], true); }

static int run_stop(const Arguments *arguments) { return request(arguments->words[0], false); }

#define EXAMPLES                                        \
  "cuwhy run --paused -o trace -- python serve.py &\n"  \
  "cuwhy start trace && sleep 10 && cuwhy stop trace\n" \
  "cuwhy report trace\n"

const Command start_command = {
    .name = "start",
    .summary = "Start recording in all of a running job's processes",
    .usage = "TRACE",
    .examples = EXAMPLES,
    .min_words = 1,
    .max_words = 1,
    .run = run_start,
};

const Command stop_command = {
    .name = "stop",
    .summary = "Stop recording in all of a running job's processes; the job runs on",
    .usage = "TRACE",
    .examples = EXAMPLES,
    .min_words = 1,
    .max_words = 1,
    .run = run_stop,
};
