#include "store/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "store/sandbox.h"

int64_t clock_ns(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * NS_PER_S + time.tv_nsec;
}

int32_t this_tid(void) { return (int32_t)syscall(SYS_gettid); }

void signal_raise(Signal *signal) {
  atomic_fetch_add(signal, 1);
  syscall(SYS_futex, signal, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

void signal_wait(Signal *signal, uint32_t seen, int64_t timeout_ns) {
  int saved_errno = errno;
  struct timespec timeout = {.tv_sec = timeout_ns / NS_PER_S, .tv_nsec = timeout_ns % NS_PER_S};
  syscall(SYS_futex, signal, FUTEX_WAIT_PRIVATE, seen, &timeout, NULL, 0);
  errno = saved_errno;
}

// The program's default may be too small: demangling a long name takes a megabyte.
static void ensure_stack(pthread_attr_t *attributes) {
  enum { LEAST_STACK_BYTES = 2 << 20 };
  size_t bytes = 0;
  pthread_attr_getstacksize(attributes, &bytes);
  if (bytes < LEAST_STACK_BYTES) pthread_attr_setstacksize(attributes, LEAST_STACK_BYTES);
}

int start_quiet_thread(void *(*run)(void *), void *argument) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  ensure_stack(&attributes);
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &previous);
  pthread_t thread;
  int error = pthread_create(&thread, &attributes, run, argument);
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  pthread_attr_destroy(&attributes);
  return error;
}

static void close_every_descriptor(void) {
  close(STDIN_FILENO);  // makes room for the listing in a full table
  DIR *listing = opendir("/proc/thread-self/fd");
  if (!listing) {
    for (long descriptor = sysconf(_SC_OPEN_MAX); descriptor-- > 0;) close((int)descriptor);
    return;
  }
  for (const struct dirent *entry; (entry = readdir(listing));) {
    int descriptor = (int)strtol(entry->d_name, NULL, 10);
    if (descriptor != dirfd(listing)) close(descriptor);
  }
  closedir(listing);
}

bool leave_descriptor_table(void) {
  if (sandbox_spares(RISK_CLOSE_RANGE) && syscall(CLOSE_RANGE_CALL, 0U, ~0U, CLOSE_RANGE_UNSHARES) == 0)
    return true;
  if (!sandbox_spares(RISK_UNSHARE) || unshare(CLONE_FILES) != 0) return false;
  close_every_descriptor();
  return true;
}

int open_aside(const char *path, int flags) {
  // Below 64, because a larger table makes the kernel wait for every core.
  enum { HIGH_DESCRIPTOR = 56 };
  int low = open(path, flags | O_CLOEXEC, 0666);
  if (low < 0 || low >= HIGH_DESCRIPTOR) return low;
  int high = fcntl(low, F_DUPFD_CLOEXEC, HIGH_DESCRIPTOR);
  if (high < 0) return low;
  close(low);
  return high;
}

bool write_at(int descriptor, const void *bytes, size_t count, int64_t offset) {
  for (size_t done = 0; done < count;) {
    ssize_t written = pwrite(descriptor, (const char *)bytes + done, count - done, offset + (off_t)done);
    if (written == 0) errno = ENOSPC;
    if (written <= 0 && errno != EINTR) return false;
    if (written > 0) done += (size_t)written;
  }
  return true;
}

bool read_at(int descriptor, void *bytes, size_t count, int64_t offset, size_t *got) {
  for (*got = 0; *got < count;) {
    ssize_t part = pread(descriptor, (char *)bytes + *got, count - *got, offset + (off_t)*got);
    if (part == 0) break;
    if (part < 0 && errno != EINTR) return false;
    if (part > 0) *got += (size_t)part;
  }
  return true;
}

bool read_small_file(const char *path, char *text, size_t size) {
  size_t got = 0;
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  bool ok = descriptor >= 0 && read_at(descriptor, text, size - 1, 0, &got);
  if (descriptor >= 0) close(descriptor);
  text[ok ? got : 0] = '\0';
  return ok;
}

void make_folders(const char *directory) {
  if (mkdir(directory, 0777) == 0 || errno != ENOENT) return;
  char *path = strdup(directory);
  for (char *slash = path; slash && *slash && (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    mkdir(path, 0777);
    *slash = '/';
  }
  free(path);
  mkdir(directory, 0777);
}

bool path_with_suffix(char *result, const char *path, const char *suffix) {
  if (snprintf(result, PATH_MAX, "%s%s", path, suffix) < PATH_MAX) return true;
  errno = ENAMETOOLONG;
  return false;
}
