#include "store/vfs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/system.h"

struct TraceFile {
  sqlite3_file base;
  TraceVfs *owner;
  const char *path;
  int descriptor;
  int64_t size;
};

static int failed(TraceVfs *vfs, int code) {
  if (!vfs->error) vfs->error = errno;
  return code;
}

static int descriptor_of(TraceFile *file) {
  if (file->descriptor < 0) file->descriptor = open_aside(file->path, O_RDWR);
  return file->descriptor;
}

static void rest(TraceFile *file) {
  if (!file || file->descriptor < 0) return;
  close(file->descriptor);
  file->descriptor = -1;
}

static int file_close(sqlite3_file *base) {
  TraceFile *file = (TraceFile *)base;
  rest(file);
  *(file == file->owner->database ? &file->owner->database : &file->owner->journal) = NULL;
  return SQLITE_OK;
}

static int file_read(sqlite3_file *base, void *bytes, int count, sqlite3_int64 offset) {
  TraceFile *file = (TraceFile *)base;
  size_t got = 0;
  if (descriptor_of(file) < 0 || !read_at(file->descriptor, bytes, (size_t)count, offset, &got)) {
    return failed(file->owner, SQLITE_IOERR_READ);
  }
  memset((char *)bytes + got, 0, (size_t)count - got);
  return got == (size_t)count ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int file_write(sqlite3_file *base, const void *bytes, int count, sqlite3_int64 offset) {
  TraceFile *file = (TraceFile *)base;
  ChangeLog *log = file->owner->log;
  log->changes++;
  if (file == file->owner->database && offset < file->size) {
    log->pages[log->rewrites % REWRITE_LOG_PAGES] = (uint32_t)(offset / DATABASE_PAGE_BYTES);
    log->rewrites++;
  }
  bool ok = descriptor_of(file) >= 0 && write_at(file->descriptor, bytes, (size_t)count, offset);
  log->changes++;
  if (offset + count > file->size) file->size = offset + count;
  return ok ? SQLITE_OK : failed(file->owner, SQLITE_IOERR_WRITE);
}

static int file_truncate(sqlite3_file *base, sqlite3_int64 size) {
  TraceFile *file = (TraceFile *)base;
  ChangeLog *log = file->owner->log;
  log->changes++;
  bool ok = descriptor_of(file) >= 0 && ftruncate(file->descriptor, size) == 0;
  if (file == file->owner->database) log->rewrites += REWRITE_LOG_PAGES;  // a reader must start again
  log->changes++;
  if (ok) file->size = size;
  return ok ? SQLITE_OK : failed(file->owner, SQLITE_IOERR_TRUNCATE);
}

static int file_size(sqlite3_file *base, sqlite3_int64 *size) {
  TraceFile *file = (TraceFile *)base;
  struct stat status;
  if (descriptor_of(file) < 0 || fstat(file->descriptor, &status) != 0) {
    return failed(file->owner, SQLITE_IOERR_FSTAT);
  }
  *size = status.st_size;
  return SQLITE_OK;
}

#define UNUSED __attribute__((unused))

static int do_nothing(UNUSED sqlite3_file *file, UNUSED int how) { return SQLITE_OK; }
static int file_control(UNUSED sqlite3_file *file, UNUSED int what, UNUSED void *with) {
  return SQLITE_NOTFOUND;
}
static int sector_size(UNUSED sqlite3_file *file) { return 512; }
static int characteristics(UNUSED sqlite3_file *file) { return SQLITE_IOCAP_POWERSAFE_OVERWRITE; }

static int is_reserved(UNUSED sqlite3_file *file, int *reserved) {
  *reserved = 0;
  return SQLITE_OK;
}

static int vfs_open(sqlite3_vfs *base, const char *path, sqlite3_file *place, int flags, int *out_flags) {
  static const sqlite3_io_methods methods = {
      .iVersion = 1,
      .xClose = file_close,
      .xRead = file_read,
      .xWrite = file_write,
      .xTruncate = file_truncate,
      .xSync = do_nothing,
      .xFileSize = file_size,
      .xLock = do_nothing,
      .xUnlock = do_nothing,
      .xCheckReservedLock = is_reserved,
      .xFileControl = file_control,
      .xSectorSize = sector_size,
      .xDeviceCharacteristics = characteristics,
  };
  TraceVfs *vfs = (TraceVfs *)base;
  TraceFile *file = (TraceFile *)place;
  *file = (TraceFile){.owner = vfs, .path = path};
  bool is_journal = flags & SQLITE_OPEN_MAIN_JOURNAL;
  if (!is_journal && !(flags & SQLITE_OPEN_MAIN_DB)) return SQLITE_CANTOPEN;
  file->descriptor = open_aside(path, is_journal ? O_RDWR | O_CREAT : O_RDWR);
  if (file->descriptor < 0) return failed(vfs, SQLITE_CANTOPEN);
  file->base.pMethods = &methods;
  *(is_journal ? &vfs->journal : &vfs->database) = file;
  if (out_flags) *out_flags = flags;
  return SQLITE_OK;
}

static int vfs_delete(sqlite3_vfs *base, const char *path, UNUSED int sync) {
  TraceVfs *vfs = (TraceVfs *)base;
  vfs->log->changes++;
  bool ok = unlink(path) == 0 || errno == ENOENT;
  vfs->log->changes++;
  return ok ? SQLITE_OK : failed(vfs, SQLITE_IOERR_DELETE);
}

static int vfs_access(UNUSED sqlite3_vfs *base, const char *path, UNUSED int how, int *exists) {
  struct stat status;
  *exists = stat(path, &status) == 0 && status.st_size > 0;
  return SQLITE_OK;
}

static int vfs_full_path(UNUSED sqlite3_vfs *base, const char *path, int size, char *full) {
  return snprintf(full, (size_t)size, "%s", path) < size ? SQLITE_OK : SQLITE_CANTOPEN;
}

int trace_vfs_open(TraceVfs *vfs, ChangeLog *log, const char *path, sqlite3 **db) {
  const sqlite3_vfs *standard = sqlite3_vfs_find(NULL);
  if (!standard) return SQLITE_NOMEM;
  *vfs = (TraceVfs){.log = log,
                    .vfs = {.iVersion = 1,
                            .szOsFile = sizeof(TraceFile),
                            .mxPathname = PATH_MAX,
                            .zName = vfs->name,
                            .xOpen = vfs_open,
                            .xDelete = vfs_delete,
                            .xAccess = vfs_access,
                            .xFullPathname = vfs_full_path,
                            .xRandomness = standard->xRandomness,
                            .xSleep = standard->xSleep,
                            .xCurrentTime = standard->xCurrentTime}};
  snprintf(vfs->name, sizeof vfs->name, "cuwhy-%p", (void *)vfs);
  int result = sqlite3_vfs_register(&vfs->vfs, 0);
  return result ? result : sqlite3_open_v2(path, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, vfs->name);
}

void trace_vfs_close(TraceVfs *vfs, sqlite3 *db) {
  sqlite3_close(db);
  if (vfs->log) sqlite3_vfs_unregister(&vfs->vfs);
}

void trace_vfs_rest(TraceVfs *vfs) {
  rest(vfs->database);
  rest(vfs->journal);
}

bool trace_vfs_was_deleted(TraceVfs *vfs) {
  struct stat status;
  if (!vfs->database) return false;
  if (descriptor_of(vfs->database) < 0) return errno == ENOENT;
  return fstat(vfs->database->descriptor, &status) == 0 ? status.st_nlink == 0 : errno == ESTALE;
}
