// Reads the files of a recording that may be in use, without locks and without holding up its writer.
// What fails sets errno.
#pragma once

#include "store/ring_file.h"

// Opens a regular file for reading. Anything else, such as a pipe, fails instead of blocking.
int open_regular(const char *path, int64_t *size);

typedef struct {
  union {
    RingFileHeader *header;  // NULL where the file is missing or no ring file
    Block *blocks;
  };
  _Atomic uint32_t block_count;
  uint32_t *rings;  // the control blocks
  uint32_t ring_count;
} RingSnapshot;

bool ring_header_read(const char *db_path, RingFileHeader *header);

// Take it before the database is copied. Whatever that copy then lacks is whole in the snapshot, because
// the writer frees a block only after it has committed the block's records.
bool ring_snapshot_take(const char *db_path, RingSnapshot *snapshot);
void ring_snapshot_free(RingSnapshot *snapshot);

// Copies the database and its journal as they were at one instant.
bool database_snapshot_take(const char *db_path, const char *copy_path);
