#include "store/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void make_plain(char *name) {
  static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  if (name[0] == '.' || name[0] == '-') name[0] = '_';
  while (*(name += strspn(name, plain))) *name = '_';
}

static bool choose_paths(const Store *store, const Identity *writer, int attempt, TracePaths *paths) {
  char again[16] = "";
  if (attempt > 1) snprintf(again, sizeof again, "-%d", attempt);
  char name[NAME_MAX];
  snprintf(name, sizeof name, "/%s-%s-%d%s.db", store->stem, writer->host, writer->pid, again);
  make_plain(name + 1);
  return path_with_suffix(paths->database, store->directory, name) &&
         path_with_suffix(paths->rings, paths->database, RING_FILE_SUFFIX);
}

// The rings come first and claim the name, so an unfinished database is never seen without them.
static bool claim_name(const Store *store, const Identity *writer, TracePaths *paths) {
  for (int attempt = 1; choose_paths(store, writer, attempt, paths); attempt++) {
    if (access(paths->database, F_OK) == 0) continue;
    paths->rings_descriptor = open_aside(paths->rings, O_RDWR | O_CREAT | O_EXCL);
    if (paths->rings_descriptor >= 0) return true;
    if (errno != EEXIST) break;
  }
  return false;
}

static bool fill_files(Store *store, const Identity *writer, const TracePaths *paths) {
  if (!pool_map(&store->pool, paths->rings_descriptor)) return false;
  RingFileHeader *header = store->pool.header;
  header->max_bytes = store->max_bytes;
  header->writer = *writer;
  header->alive_ns = clock_ns(CLOCK_MONOTONIC);
  header->alive_realtime_ns = clock_ns(CLOCK_REALTIME);
  header->magic = RING_FILE_MAGIC;
  int database = open(paths->database, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  return database >= 0 && close(database) == 0;
}

bool files_create(Store *store, TracePaths *paths) {
  Identity writer;
  identity_of_this_thread(&writer);
  make_folders(store->directory);
  if (!claim_name(store, &writer, paths)) return false;
  if (fill_files(store, &writer, paths)) return true;
  int cause = errno;
  close(paths->rings_descriptor);
  unlink(paths->rings);
  errno = cause;
  return false;
}
