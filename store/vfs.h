// How the writer's SQLite reaches its files: with no locks and no syncs, and logging each change so that
// another process can take a consistent copy.
#pragma once

#include <sqlite3.h>

#include "store/ring_file.h"

typedef struct TraceFile TraceFile;

typedef struct {
  sqlite3_vfs vfs;
  char name[32];
  ChangeLog *log;
  TraceFile *database, *journal;
  int error;  // the errno of the first call that failed
} TraceVfs;

// The database file must exist. Returns SQLite's result code, and may set `*db` even where it fails.
int trace_vfs_open(TraceVfs *vfs, ChangeLog *log, const char *path, sqlite3 **db);
void trace_vfs_close(TraceVfs *vfs, sqlite3 *db);

// Closes the descriptors until they are needed again.
void trace_vfs_rest(TraceVfs *vfs);
bool trace_vfs_was_deleted(TraceVfs *vfs);
