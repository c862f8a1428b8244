#include "analyzer/trace/integrity.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/trace/query.h"
#include "analyzer/util/file.h"
#include "analyzer/util/memory.h"
#include "version.h"

// From SQLite's file format.
enum {
  HEADER_BYTES = 100,
  USER_VERSION_AT = 60,
  APPLICATION_ID_AT = 68,
  INTERIOR_INDEX = 2,
  INTERIOR_TABLE = 5,
  CELL_COUNT_AT = 3,
  LAST_CHILD_AT = 8,
  CELL_OFFSETS_AT = 12,
  MAX_PAGE_BYTES = 65536,
};

static uint32_t big_endian(const uint8_t *bytes, size_t count) {
  uint32_t value = 0;
  for (size_t i = 0; i < count; i++) value = value << 8 | bytes[i];
  return value;
}

bool integrity_check_header(const char *path, const char *name, Error *error) {
  int descriptor = open_regular_file(path);
  if (descriptor < 0 && errno == EINVAL)
    return fail(error, "%s is not a cuwhy trace: it is empty, or not a file", name);
  if (descriptor < 0) return fail(error, "cannot read the trace %s: %s", name, strerror(errno));
  uint8_t header[HEADER_BYTES];
  bool whole = read(descriptor, header, sizeof header) == sizeof header;
  close(descriptor);
  if (!whole || memcmp(header, "SQLite format 3", sizeof "SQLite format 3") != 0 ||
      big_endian(header + APPLICATION_ID_AT, 4) != TRACE_APPLICATION_ID)
    return fail(error, "%s is not a cuwhy trace", name);
  uint32_t format = big_endian(header + USER_VERSION_AT, 4);
  if (format > TRACE_FORMAT)
    return fail(error, "%s has a newer format (%u) than this cuwhy reads (%d): upgrade cuwhy", name, format,
                TRACE_FORMAT);
  return true;
}

typedef struct {
  sqlite3_file *file;
  size_t page_bytes;
  size_t page_count;
  bool *reached;
  ARRAY(uint32_t) pending;
  uint8_t page[2 * MAX_PAGE_BYTES + 32];  // wherever a 16-bit count or offset points is inside it
} Walk;

static bool reach(Walk *walk, int64_t page) {
  if (page < 1 || (uint64_t)page > walk->page_count) return true;  // SQLite refuses these
  if (walk->reached[page]) return false;
  walk->reached[page] = true;
  ARRAY_PUSH(walk->pending, (uint32_t)page);
  return true;
}

static bool read_page(Walk *walk, uint32_t page, size_t bytes) {
  sqlite3_int64 offset = (sqlite3_int64)(page - 1) * (sqlite3_int64)walk->page_bytes;
  return walk->file->pMethods->xRead(walk->file, walk->page, (int)bytes, offset) == SQLITE_OK;
}

static bool reach_children(Walk *walk, uint32_t page) {
  size_t start = page == 1 ? HEADER_BYTES : 0;
  const uint8_t *node = walk->page + start;
  if (!read_page(walk, page, start + 1)) return false;
  if (*node != INTERIOR_INDEX && *node != INTERIOR_TABLE) return true;
  if (!read_page(walk, page, walk->page_bytes)) return false;
  for (size_t cell = 0; cell < big_endian(node + CELL_COUNT_AT, 2); cell++) {
    uint32_t offset = big_endian(node + CELL_OFFSETS_AT + 2 * cell, 2);
    if (offset + 4 > walk->page_bytes || !reach(walk, big_endian(walk->page + offset, 4))) return false;
  }
  return reach(walk, big_endian(node + LAST_CHILD_AT, 4));
}

// Level by level, a table's pages come in the file's order, so the system reads ahead.
static bool walk_tree(Walk *walk, int64_t root) {
  bool sound = reach(walk, root);
  for (size_t at = 0; sound && at < walk->pending.count; at++)
    sound = reach_children(walk, walk->pending.items[at]);
  walk->pending.count = 0;
  return sound;
}

// The schema is a tree too, so it is walked before SQLite reads it.
static bool walk_all(Walk *walk, sqlite3 *db) {
  if (!walk_tree(walk, 1)) return false;
  sqlite3_stmt *roots = query_prepare(db, "SELECT rootpage FROM main.sqlite_master");
  bool sound = true;
  while (sound && query_next(roots)) sound = walk_tree(walk, sqlite3_column_int64(roots, 0));
  sqlite3_finalize(roots);
  return sound;
}

static bool measure(Walk *walk) {
  enum { PAGE_SIZE_AT = 16, MIN_PAGE_BYTES = 512 };
  sqlite3_int64 size = 0;
  if (!read_page(walk, 1, HEADER_BYTES) || walk->file->pMethods->xFileSize(walk->file, &size)) return false;
  uint32_t stored = big_endian(walk->page + PAGE_SIZE_AT, 2);
  walk->page_bytes = stored == 1 ? MAX_PAGE_BYTES : stored;
  if (walk->page_bytes < MIN_PAGE_BYTES) return false;
  walk->page_count = ((size_t)size + walk->page_bytes - 1) / walk->page_bytes;
  walk->reached = allocate(walk->page_count + 1, sizeof(bool));
  return true;
}

bool integrity_check_trees(sqlite3 *db, const char *name, Error *error) {
  Walk *walk = allocate(1, sizeof *walk);
  sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&walk->file);
  bool sound = walk->file && walk->file->pMethods && measure(walk) && walk_all(walk, db);
  free(walk->reached);
  free(walk->pending.items);
  free(walk);
  return sound || fail(error, "%s is damaged: its pages do not fit together", name);
}
