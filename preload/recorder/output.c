#include "preload/recorder/output.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "preload/base/hash.h"
#include "preload/base/options.h"
#include "store/identity.h"
#include "store/system.h"
#include "store/warning.h"

#define MARK_PREFIX ".preloaded-"

typedef struct {
  int pid;
  int parent;
  uint64_t start_ticks;
} Ancestor;

static Ancestor read_ancestor(int pid) {
  ThreadStatus status = {0};
  thread_status(pid, pid, &status);
  return (Ancestor){pid, status.parent, status.start_ticks};
}

static bool was_preloaded(int pid) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/environ", pid);
  FILE *file = fopen(path, "re");
  if (!file) return false;
  char *entry = NULL;
  size_t size = 0;
  bool preloaded = false;
  while (!preloaded && getdelim(&entry, &size, '\0', file) > 0)
    preloaded = strncmp(entry, "LD_PRELOAD=", strlen("LD_PRELOAD=")) == 0 && strstr(entry, "libcuwhy");
  free(entry);
  fclose(file);
  return preloaded;
}

static uint64_t hash_variables(const char *first, const char *second) {
  return hash_text(getenv(second), hash_text(getenv(first), 0));
}

static bool counts_several(const char *variable) {
  const char *count = getenv(variable);
  return count && strcmp(count, "1") != 0;
}

// Equal in all processes of one run: the launcher's job, or else the first process that had the preload.
static uint64_t run_identity(void) {
  if (getenv("SLURM_STEP_ID") && counts_several("SLURM_NTASKS"))
    return hash_variables("SLURM_JOB_ID", "SLURM_STEP_ID");
  if (getenv("PMIX_NAMESPACE")) return hash_variables("PMIX_NAMESPACE", "OMPI_MCA_orte_hnp_uri");
  if (counts_several("GROUP_WORLD_SIZE")) return hash_variables("TORCHELASTIC_RUN_ID", "MASTER_PORT");
  Ancestor root = read_ancestor(getpid());
  while (root.parent > 0 && was_preloaded(root.parent)) root = read_ancestor(root.parent);
  // Ranks that are preloaded one by one share the launcher above them.
  if (getenv("TORCHELASTIC_RUN_ID") || getenv("PMI_RANK"))
    if (root.pid == getpid()) root = read_ancestor(root.parent);
  return hash_bytes(&root.start_ticks, sizeof root.start_ticks, (uint64_t)root.pid);
}

static bool holds_a_run(const char *directory) {
  DIR *listing = opendir(directory);
  if (!listing) return false;
  bool taken = false;
  for (const struct dirent *entry; !taken && (entry = readdir(listing));) {
    const char *extension = strrchr(entry->d_name, '.');
    taken =
        (extension && strcmp(extension, ".db") == 0) || strstr(entry->d_name, MARK_PREFIX) == entry->d_name;
  }
  closedir(listing);
  return taken;
}

// The mark is an empty folder, which needs no lock. The store reports a folder that cannot be written.
static bool claim(const char *directory, uint64_t identity) {
  static char mark[PATH_MAX + 32];
  snprintf(mark, sizeof mark, "%s/" MARK_PREFIX "%016" PRIx64, directory, identity);
  if (holds_a_run(directory)) return access(mark, F_OK) == 0;
  make_folders(mark);
  return true;
}

static void name_default(char directory[PATH_MAX]) {
  char stamp[32];
  struct tm calendar;
  time_t now = time(NULL);
  strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", gmtime_r(&now, &calendar));
  size_t length = strlen(directory);
  snprintf(directory + length, PATH_MAX - length, "cuwhy-%.64s-%s", program_invocation_short_name, stamp);
}

void output_choose(char directory[PATH_MAX]) {
  memcpy(directory, options.output, PATH_MAX);
  if (options.output_is_default) name_default(directory);
  if (options.under_run) return;
  size_t length = strlen(directory);
  while (length > 1 && directory[length - 1] == '/') length--;
  uint64_t identity = run_identity();
  enum { MOST_RUNS = 10000 };
  int run = 1;
  while (!claim(directory, identity) && run < MOST_RUNS)
    snprintf(directory + length, PATH_MAX - length, "-%d", ++run);
  if (run > 1) warn_user("the trace folder holds an earlier run, so this one goes to %s", directory);
}
