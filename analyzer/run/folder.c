#include "analyzer/run/folder.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "analyzer/run/note.h"
#include "analyzer/trace/files.h"
#include "analyzer/util/clock.h"
#include "analyzer/util/file.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"
#include "store/recover.h"

// A marker is named PREFIX JOB-ATTEMPT-RANK.STATE.
#define MARKER_PREFIX ".cuwhy-run-"
#define LATE_RANK_WAIT_S 2.0

enum { MAX_NAME_TRIES = 1000, MAX_STEM_BYTES = 40, POLL_US = 50000 };

typedef struct {
  long of_other_jobs;
  long of_this_job;
  long unfinished;  // ranks of any job
  long joined;      // in this attempt
  long ended;
} Markers;

static char *marker_start(const Launch *launch, bool with_attempt) {
  if (with_attempt) return format_text(MARKER_PREFIX "%016" PRIx64 "-%ld-", launch->job, launch->attempt);
  return format_text(MARKER_PREFIX "%016" PRIx64 "-", launch->job);
}

static Markers count_markers(const char *directory, const Launch *launch) {
  Markers markers = {0};
  char *job = marker_start(launch, false);
  char *attempt = marker_start(launch, true);
  DIR *listing = opendir(directory);
  for (const struct dirent *entry; listing && (entry = readdir(listing));) {
    const char *name = entry->d_name;
    markers.of_this_job += starts_with(name, job);
    markers.of_other_jobs += starts_with(name, MARKER_PREFIX) && !starts_with(name, job);
    if (starts_with(name, MARKER_PREFIX))
      markers.unfinished += ends_with(name, ".joined") - ends_with(name, ".ended");
    markers.joined += starts_with(name, attempt) && ends_with(name, ".joined");
    markers.ended += starts_with(name, attempt) && ends_with(name, ".ended");
  }
  if (listing) closedir(listing);
  free(job);
  free(attempt);
  return markers;
}

bool folder_is_in_use(const char *directory) { return count_markers(directory, &(Launch){0}).unfinished > 0; }

static char *marker_path(const Folder *folder, long rank, const char *state) {
  char *start = marker_start(&folder->launch, true);
  char *path = format_text("%s/%s%ld.%s", folder->path, start, rank, state);
  free(start);
  return path;
}

// Fails with EEXIST where it is there already.
static bool create_marker(const Folder *folder, long rank, const char *state) {
  char *path = marker_path(folder, rank, state);
  int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  int failure = errno;
  free(path);
  if (descriptor >= 0) close(descriptor);
  errno = failure;
  return descriptor >= 0;
}

static void remove_file(char *owned_path) {
  unlink(owned_path);
  free(owned_path);
}

static bool holds_finished_file(const char *directory) {
  TraceFiles files = trace_files_in(directory);
  bool found = false;
  for (size_t i = 0; !found && i < files.count; i++) {
    RecordingState state = recording_state(files.paths[i]);
    found = state == RECORDING_COMPLETE || state == RECORDING_INTERRUPTED;
  }
  trace_files_free(&files);
  return found;
}

static bool holds_another_runs_trace(const Folder *folder) {
  // In this order: a rank's marker is there before its trace is.
  if (!trace_files_count(folder->path)) return false;
  Markers markers = count_markers(folder->path, &folder->launch);
  if (!markers.of_this_job) return true;
  // The same command makes the same job again. But nothing of a job ends before all its nodes have come.
  return folder->launch.of_nodes && (markers.ended || holds_finished_file(folder->path));
}

// Fails with EEXIST where this rank, or for ANY_RANK every one, has joined already.
static bool join(Folder *folder) {
  Launch *launch = &folder->launch;
  if (launch->rank != ANY_RANK) return create_marker(folder, launch->rank, "joined");
  for (long rank = 0; rank < launch->size; rank++) {
    if (create_marker(folder, rank, "joined")) {
      launch->rank = rank;
      return true;
    }
    if (errno != EEXIST) break;
  }
  return false;
}

typedef enum { CLAIMED, TAKEN, UNWRITABLE } Claim;

static Claim claim(Folder *folder) {
  free(folder->path);
  folder->path = make_directories(folder->name) ? realpath(folder->name, NULL) : NULL;
  if (!folder->path) return UNWRITABLE;
  if (holds_another_runs_trace(folder)) return TAKEN;
  long wanted_rank = folder->launch.rank;
  if (!join(folder)) return errno == EEXIST ? TAKEN : UNWRITABLE;
  if (count_markers(folder->path, &folder->launch).of_other_jobs) {
    remove_file(marker_path(folder, folder->launch.rank, "joined"));
    folder->launch.rank = wanted_rank;
    return TAKEN;
  }
  note_remove(folder->path);
  return CLAIMED;
}

// The script or module says more than its interpreter or launcher does.
static const char *telling_word(char *const *command) {
  for (char *const *word = command; *word; word++) {
    if (ends_with(*word, ".py")) return *word;
    if (!strcmp(*word, "-m") && word[1] && starts_with(path_name(command[0]), "python")) return word[1];
  }
  return command[0];
}

// A job's ranks must arrive at one name without talking, so theirs cannot hold the time.
static char *default_name(const Launch *launch, char *const *command) {
  char stem[MAX_STEM_BYTES];
  snprintf(stem, sizeof stem, "%s", path_name(telling_word(command)));
  if (ends_with(stem, ".py")) stem[strlen(stem) - strlen(".py")] = '\0';
  for (char *at = stem; *at; at++)
    if (!isalnum((unsigned char)*at) && *at != '-') *at = '_';
  if (launch->attempt)
    return format_text("cuwhy-%s-job-%08" PRIx32 "-restart%ld", stem, (uint32_t)launch->job, launch->attempt);
  if (launch->size > 1) return format_text("cuwhy-%s-job-%08" PRIx32, stem, (uint32_t)launch->job);
  char stamp[32] = "";
  struct tm local;
  time_t now = time(NULL);
  if (localtime_r(&now, &local)) strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &local);
  return format_text("cuwhy-%s-%s", stem, stamp);
}

static Claim claim_free_name(Folder *folder, char *const *command) {
  char *first = default_name(&folder->launch, command);
  Claim result = TAKEN;
  for (int tries = 1; result == TAKEN && tries <= MAX_NAME_TRIES; tries++) {
    free(folder->name);
    folder->name = tries == 1 ? format_text("%s", first) : format_text("%s-%d", first, tries);
    result = claim(folder);
  }
  free(first);
  return result;
}

bool folder_claim(Folder *folder, const char *name, char *const *command, Error *error) {
  *folder = (Folder){.name = name ? format_text("%s", name) : NULL, .launch = launch_identify(command)};
  Claim result = name ? claim(folder) : claim_free_name(folder, command);
  if (result == UNWRITABLE)
    return fail(error, "cannot write to the folder %s: %m; choose another with -o", folder->name);
  if (result == CLAIMED) return true;
  bool shared = folder_is_in_use(folder->path) && (folder->launch.size == 1 || folder->launch.of_nodes);
  return fail(error, "%s %s; remove it, or choose another folder with -o%s", folder->name,
              trace_files_count(folder->path) ? "already holds a trace" : "is in use by another run",
              shared ? ". If both are nodes of one job, put cuwhy after the launcher: "
                       "torchrun ... --no-python cuwhy run -o DIR -- python train.py"
                     : "");
}

void folder_abandon(const Folder *folder) { remove_file(marker_path(folder, folder->launch.rank, "joined")); }

bool folder_leave(const Folder *folder) {
  const Launch *launch = &folder->launch;
  if (launch->size == 1) return true;
  create_marker(folder, launch->rank, "ended");
  // Some ranks may never come: they are not traced, or their disk is another.
  double deadline = monotonic_seconds() + LATE_RANK_WAIT_S;
  for (;; usleep(POLL_US)) {
    Markers markers = count_markers(folder->path, launch);
    if (!markers.joined || markers.ended < markers.joined) return false;
    if (markers.joined >= launch->size || monotonic_seconds() > deadline)
      return create_marker(folder, 0, "last");
  }
}

void folder_release(const Folder *folder) {
  const Launch *launch = &folder->launch;
  // A job's markers stay beside its trace, for a late rank and for the ranks of a restart.
  if (launch->size > 1 && trace_files_count(folder->path)) return;
  char *job = marker_start(launch, false);
  DIR *listing = opendir(folder->path);
  for (const struct dirent *entry; listing && (entry = readdir(listing));)
    if (starts_with(entry->d_name, job)) remove_file(path_join(folder->path, entry->d_name));
  if (listing) closedir(listing);
  free(job);
}

void folder_free(Folder *folder) {
  free(folder->name);
  free(folder->path);
}
