#include "store/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/system.h"

#define COPY_PATIENCE_NS (30 * NS_PER_S)

int open_regular(const char *path, int64_t *size) {
  int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return -1;
  struct stat status;
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
    *size = status.st_size;
    return descriptor;
  }
  close(descriptor);
  errno = EINVAL;
  return -1;
}

static int open_beside(const char *db_path, const char *suffix, int64_t *size) {
  char path[PATH_MAX];
  return path_with_suffix(path, db_path, suffix) ? open_regular(path, size) : -1;
}

static void close_quietly(int descriptor) {
  int saved_errno = errno;
  if (descriptor >= 0) close(descriptor);
  errno = saved_errno;
}

static bool read_header(int descriptor, RingFileHeader *header) {
  size_t got = 0;
  return descriptor >= 0 && read_at(descriptor, header, sizeof *header, 0, &got) && got == sizeof *header &&
         header->magic == RING_FILE_MAGIC;
}

bool ring_header_read(const char *db_path, RingFileHeader *header) {
  int64_t size = 0;
  int descriptor = open_beside(db_path, RING_FILE_SUFFIX, &size);
  bool ok = read_header(descriptor, header);
  close_quietly(descriptor);
  return ok;
}

static bool read_blocks(int descriptor, RingSnapshot *snapshot, uint32_t first, uint32_t end) {
  size_t got = 0;
  if (!read_at(descriptor, snapshot->blocks + first, (size_t)(end - first) * BLOCK_BYTES,
               (int64_t)first * BLOCK_BYTES, &got)) {
    return false;
  }
  uint32_t reached = first + (uint32_t)(got / BLOCK_BYTES);
  if (reached > snapshot->block_count) snapshot->block_count = reached;
  return true;
}

// The heads are read first and the data again after them, so all data below a head is whole.
static bool read_rings(int descriptor, RingSnapshot *snapshot) {
  if (!read_blocks(descriptor, snapshot, 0, MAX_BLOCKS)) return false;
  for (uint32_t block = HEADER_BLOCKS; block < snapshot->block_count; block++) {
    if (snapshot->blocks[block].kind == BLOCK_CONTROL) snapshot->rings[snapshot->ring_count++] = block;
  }
  uint32_t first = HEADER_BLOCKS;
  for (uint32_t i = 0; i < snapshot->ring_count; first = snapshot->rings[i++] + 1) {
    if (first < snapshot->rings[i] && !read_blocks(descriptor, snapshot, first, snapshot->rings[i]))
      return false;
  }
  return read_blocks(descriptor, snapshot, first, MAX_BLOCKS);
}

bool ring_snapshot_take(const char *db_path, RingSnapshot *snapshot) {
  *snapshot = (RingSnapshot){0};
  int64_t size = 0;
  int descriptor = open_beside(db_path, RING_FILE_SUFFIX, &size);
  RingFileHeader header;
  bool ok = true;
  if (read_header(descriptor, &header)) {
    // Only the pages that are read into are ever backed by memory.
    void *zeroes = mmap(NULL, (size_t)MAX_BLOCKS * BLOCK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    snapshot->blocks = zeroes == MAP_FAILED ? NULL : zeroes;
    snapshot->rings = calloc(MAX_BLOCKS, sizeof *snapshot->rings);
    ok = snapshot->blocks && snapshot->rings && read_rings(descriptor, snapshot);
  }
  close_quietly(descriptor);
  return ok;
}

void ring_snapshot_free(RingSnapshot *snapshot) {
  if (snapshot->blocks) munmap(snapshot->blocks, (size_t)MAX_BLOCKS * BLOCK_BYTES);
  free(snapshot->rings);
}

typedef struct {
  const char *db_path;
  int rings, database, copy, journal_copy;
  int64_t copied_bytes;
  uint64_t copied_rewrites;
} Copying;

// Copies the bytes from `offset` up to `end`, or as far as the file goes.
static bool copy_range(int from, int to, int64_t offset, int64_t end) {
  char buffer[64 << 10];
  for (size_t got = 1; offset < end && got; offset += (int64_t)got) {
    size_t count = end - offset < (int64_t)sizeof buffer ? (size_t)(end - offset) : sizeof buffer;
    if (!read_at(from, buffer, count, offset, &got) || !write_at(to, buffer, got, offset)) return false;
  }
  return true;
}

// Brings the copy up to date: the pages that were rewritten since the last round, then the new ones.
static bool copy_pages(Copying *copying, const ChangeLog *log) {
  // The entry that was the newest last time may have been logged before its page was written.
  uint64_t first = copying->copied_rewrites ? copying->copied_rewrites - 1 : 0;
  if (log->rewrites - first >= REWRITE_LOG_PAGES / 2) copying->copied_bytes = 0;
  for (uint64_t i = first; copying->copied_bytes && i < log->rewrites; i++) {
    int64_t offset = (int64_t)log->pages[i % REWRITE_LOG_PAGES] * DATABASE_PAGE_BYTES;
    if (!copy_range(copying->database, copying->copy, offset, offset + DATABASE_PAGE_BYTES)) return false;
  }
  copying->copied_rewrites = log->rewrites;
  struct stat status;
  if (fstat(copying->database, &status) != 0) return false;
  int64_t start = copying->copied_bytes;
  copying->copied_bytes = status.st_size - status.st_size % DATABASE_PAGE_BYTES;
  return copy_range(copying->database, copying->copy, start, status.st_size) &&
         ftruncate(copying->copy, status.st_size) == 0;
}

// Half a journal would undo half a transaction, so one that is emptied meanwhile spoils the round.
static bool copy_journal(const Copying *copying, bool *steady) {
  if (ftruncate(copying->journal_copy, 0) != 0) return false;
  int64_t size = 0;
  int journal = open_beside(copying->db_path, JOURNAL_SUFFIX, &size);
  if (journal < 0) return errno == ENOENT;
  struct stat after;
  bool ok = copy_range(journal, copying->journal_copy, 0, size) && fstat(journal, &after) == 0;
  if (ok && after.st_size != size) *steady = false;
  close_quietly(journal);
  return ok;
}

static bool copy_until_steady(Copying *copying) {
  RingFileHeader before = {0};
  RingFileHeader after = {0};
  for (int64_t deadline_ns = 0; !deadline_ns || clock_ns(CLOCK_MONOTONIC) < deadline_ns;) {
    bool has_log = read_header(copying->rings, &before);
    bool steady = true;
    if (!copy_pages(copying, &before.log) || !copy_journal(copying, &steady)) return false;
    if (!has_log ||
        (steady && read_header(copying->rings, &after) && after.log.changes == before.log.changes)) {
      return true;
    }
    if (!deadline_ns) deadline_ns = clock_ns(CLOCK_MONOTONIC) + COPY_PATIENCE_NS;
  }
  errno = EBUSY;
  return false;
}

static int create_beside(const char *copy_path, const char *suffix) {
  char path[PATH_MAX];
  return path_with_suffix(path, copy_path, suffix) ? open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
                                                   : -1;
}

bool database_snapshot_take(const char *db_path, const char *copy_path) {
  int64_t size = 0;
  Copying copying = {.db_path = db_path, .copy = -1, .journal_copy = -1};
  copying.rings = open_beside(db_path, RING_FILE_SUFFIX, &size);
  copying.database = open_regular(db_path, &size);
  if (copying.database >= 0) copying.copy = create_beside(copy_path, "");
  if (copying.copy >= 0) copying.journal_copy = create_beside(copy_path, JOURNAL_SUFFIX);
  bool ok = copying.journal_copy >= 0 && copy_until_steady(&copying);
  close_quietly(copying.rings);
  close_quietly(copying.database);
  close_quietly(copying.copy);
  close_quietly(copying.journal_copy);
  return ok;
}
