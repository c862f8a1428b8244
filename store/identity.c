#include "store/identity.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "store/system.h"

static bool read_status(const char *path, ThreadStatus *status) {
  enum { STATE_FIELD = 3, START_TIME_FIELD = 22 };
  char text[1024];
  if (!read_small_file(path, text, sizeof text)) return false;
  const char *name = strchr(text, '(');
  const char *field = strrchr(text, ')');
  if (!name || !field || strlen(field) < 3) return false;
  status->own = strncmp(name + 1, OWN_THREAD_PREFIX, strlen(OWN_THREAD_PREFIX)) == 0;
  status->ended = field[2] == 'Z' || field[2] == 'X';
  status->parent = (int)strtol(field + 3, NULL, 10);
  for (int i = STATE_FIELD; field && i <= START_TIME_FIELD; i++) field = strchr(field + 1, ' ');
  status->start_ticks = field ? strtoull(field, NULL, 10) : 0;
  return true;
}

bool thread_status(int pid, int tid, ThreadStatus *status) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/task/%d/stat", pid, tid);
  return read_status(path, status);
}

void identity_of_this_thread(Identity *identity) {
  *identity = (Identity){.pid = getpid(), .tid = this_tid()};
  gethostname(identity->host, sizeof identity->host - 1);
  read_small_file("/proc/sys/kernel/random/boot_id", identity->boot_id, sizeof identity->boot_id);
  struct stat file;
  if (stat("/proc/self/ns/pid", &file) == 0) identity->pid_namespace = file.st_ino;
  ThreadStatus status;
  if (thread_status(identity->pid, identity->tid, &status)) identity->start_ticks = status.start_ticks;
}

Liveness identity_liveness(const Identity *identity) {
  Identity here;
  identity_of_this_thread(&here);
  bool same_host = strncmp(identity->host, here.host, sizeof here.host) == 0;
  bool same_boot = strncmp(identity->boot_id, here.boot_id, sizeof here.boot_id) == 0;
  if (!same_host) return THREAD_OUT_OF_SIGHT;
  if (!same_boot) return THREAD_GONE;
  if (identity->pid_namespace != here.pid_namespace) return THREAD_OUT_OF_SIGHT;

  ThreadStatus status;
  if (thread_status(identity->pid, identity->tid, &status)) {
    return !status.ended && status.start_ticks == identity->start_ticks ? THREAD_ALIVE : THREAD_GONE;
  }
  // /proc may be missing, or hide other users' processes.
  bool exists = syscall(SYS_tgkill, identity->pid, identity->tid, 0) == 0 || errno == EPERM;
  return exists ? THREAD_ALIVE : THREAD_GONE;
}

bool only_own_threads_remain(void) {
  // Asked first because it is cheap: the link is there for as long as the main thread is.
  char target[1];
  if (readlink("/proc/self/exe", target, sizeof target) >= 0) return false;
  DIR *tasks = opendir("/proc/self/task");
  if (!tasks) return false;
  bool only_own = true;
  for (const struct dirent *task; only_own && (task = readdir(tasks));) {
    int tid = (int)strtol(task->d_name, NULL, 10);
    ThreadStatus status;
    if (tid) only_own = thread_status(getpid(), tid, &status) && (status.ended || status.own);
  }
  closedir(tasks);
  return only_own;
}
