#include "analyzer/commands/run_finish.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analyzer/commands/command.h"
#include "analyzer/commands/report.h"
#include "analyzer/run/child.h"
#include "analyzer/run/note.h"
#include "analyzer/trace/complete.h"
#include "analyzer/trace/files.h"
#include "analyzer/trace/integrity.h"
#include "analyzer/util/clock.h"
#include "analyzer/util/file.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/progress.h"
#include "analyzer/util/text.h"
#include "store/recover.h"

#define WORKER_WAIT_S 3.0

enum { POLL_US = 20000 };

static void wait_for_workers(const char *directory) {
  double deadline = monotonic_seconds() + WORKER_WAIT_S;
  TraceFiles files = trace_files_in(directory);
  for (size_t i = 0; i < files.count; i++) {
    while (recording_state(files.paths[i]) == RECORDING_RUNNING && monotonic_seconds() < deadline) {
      progress_update("Waiting for the program's workers", 0, 0);
      usleep(POLL_US);
    }
  }
  trace_files_free(&files);
}

// Returns whether the file is complete, and so may be written. One that is not is recovered by each reader.
static bool recover(const char *file) {
  RecordingState state = recording_state(file);
  Error error;
  if (state != RECORDING_INTERRUPTED) return state == RECORDING_COMPLETE;
  return recording_recover_in_place(file, error.message, sizeof error.message);
}

// The program may have left a database of its own in the folder.
static void store_ending(const char *file, const char *key_prefix, const Run *run) {
  Error error;
  if (integrity_check_header(file, file, &error)) trace_store_ending(file, key_prefix, run->wait_status);
}

// An unfinished file cannot be opened yet, but its name ends in -HOST-PID.db, or -HOST-PID-N.db after exec.
static bool is_of_process(const char *file, pid_t pid) {
  char host[256] = "";
  gethostname(host, sizeof host - 1);
  char *pattern = format_text("*-%s-%d?(-+([0-9])).db", host, (int)pid);
  bool matches = !fnmatch(pattern, path_name(file), FNM_EXTMATCH);
  free(pattern);
  return matches;
}

// Only a process's parent learns how it ended, and only its own host can recover its file in place.
static void finish_own_process(const Run *run) {
  TraceFiles files = trace_files_in(run->folder.path);
  for (size_t i = 0; i < files.count; i++)
    if (is_of_process(files.paths[i], run->child) && recover(files.paths[i]))
      store_ending(files.paths[i], "", run);
  trace_files_free(&files);
}

// Returns how many files there are. One process symbolizes them all, so it reads each binary once.
static size_t finish_files(const Run *run) {
  TraceFiles files = trace_files_in(run->folder.path);
  size_t count = files.count;
  bool warned = false;
  for (size_t i = 0; i < count; i++) {
    progress_update("Completing the trace", i, count);
    if (!recover(files.paths[i])) continue;
    if (run->folder.launch.size == 1) store_ending(files.paths[i], "run_", run);
    Error error;
    if (trace_store_symbols(files.paths[i], &run->options, &error) || warned) continue;
    command_warn("%s", error.message);
    warned = true;
  }
  progress_end();
  trace_files_free(&files);
  return count;
}

static bool has_driver(void) { return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL) != NULL; }

static bool is_disk_full(const char *folder) {
  enum { LEAST_TRACE_BYTES = 1 << 20 };
  struct statvfs disk;
  return !statvfs(folder, &disk) && disk.f_blocks && disk.f_bavail * disk.f_frsize < LEAST_TRACE_BYTES;
}

static char *why_nothing_was_recorded(const Run *run) {
  if (run->program.obstacle)
    return format_text("%s " NOTE_UNTRACEABLE ": it %s", run->name, run->program.obstacle);
  if (access(run->folder.path, W_OK)) return format_text(NOTE_UNWRITABLE " (%m)");
  if (is_disk_full(run->folder.path)) return format_text(NOTE_DISK_FULL);
  if (!has_driver())
    return format_text("%s " NOTE_NO_CUDA ", and could not have: no NVIDIA driver (libcuda.so.1) was found",
                       run->name);
  if (WIFSIGNALED(run->wait_status))
    return format_text("%s " NOTE_NO_CUDA " before signal %d ended it", run->name,
                       WTERMSIG(run->wait_status));
  return format_text("%s " NOTE_NO_CUDA
                     " or NVRTC, or only in a process that LD_PRELOAD does not reach or that may not "
                     "write to the folder",
                     run->name);
}

static void report_nothing_recorded(const Run *run) {
  char *reason = why_nothing_was_recorded(run);
  note_write(run->folder.path, reason);
  if (!run->quiet) command_warn("nothing was recorded: %s", reason);
  free(reason);
}

void run_finish(const Run *run) {
  if (run->quiet) progress_disable();
  finish_own_process(run);
  if (!folder_leave(&run->folder)) return;
  wait_for_workers(run->folder.path);
  bool recorded = finish_files(run) > 0;
  if (!recorded) report_nothing_recorded(run);
  folder_release(&run->folder);
  child_allow_interruption();
  Error error;
  if (recorded && !run->quiet && !print_verdict(run->folder.name, &run->options, stderr, &error))
    command_error(&error);
}
