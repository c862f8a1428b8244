// Recovers damaged ring files. An input is a list of changes to a sound one: a place, and the byte to put
// there.
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "store/recover.h"
#include "store/state.h"

static char folder[] = "/tmp/cuwhy-fuzz-XXXXXX";
static char trace[PATH_MAX], rings[PATH_MAX];

static Store store;  // has rings but no writer
static size_t file_bytes;
static uint32_t places[1 << 16];  // the bytes that are not 0, and their neighbours
static size_t place_count;

static void require(bool condition) {
  if (!condition) abort();
}

static void put_records(Ring *ring, uint64_t first_id) {
  static char source[BLOCK_BYTES];
  const char name[] = "_Z5scaleIfEvPKT_i";
  RING_ROW(ring, TABLE_KERNEL_FUNCTIONS, value_int(1), value_bytes(VALUE_MANGLED, name, sizeof name - 1),
           value_text("scale"), value_null(), value_null(), value_null(), value_null());
  ring_put_call(ring, &(CallRecord){.id = first_id, .flags = RECORD_HAS_SHAPE, .argument_count = 2});
  RING_ROW(ring, TABLE_SOURCES, value_int(1), value_null(), value_bytes(VALUE_BLOB, source, sizeof source));
  ring_put_call(ring, &(CallRecord){.id = first_id + 2, .memory = {1, 2, 3}});
  ring_put_gpu_times(ring, (GpuTime[]){{4, 10, 20}, {2, 5, 6}, {4, 15, 30}}, 3);
  RING_ROW(ring, TABLE_META, value_text("mode"), value_text("full"));
  *ring_in_flight(ring, IN_FLIGHT_CALL) = (InFlight){.start_ns = 1, .call_id = 9, .gil = GIL_HELD};
}

static void remove_folder(void) {
  unlink(trace);
  unlink(rings);
  rmdir(folder);
}

static void make_sound_rings(void) {
  require(mkdtemp(folder) && path_with_suffix(trace, folder, "/trace.db"));
  require(path_with_suffix(rings, trace, RING_FILE_SUFFIX) && atexit(remove_folder) == 0);
  int file = open(rings, O_RDWR | O_CREAT, 0600);
  require(pool_map(&store.pool, file) && close(file) == 0 && unlink(rings) == 0);
  *store.pool.header = (RingFileHeader){.magic = RING_FILE_MAGIC, .max_bytes = 1 << 20, .dropped = 1};
  put_records(ring_acquire(&store), 1);
  put_records(ring_acquire(&store), 2);

  file_bytes = (size_t)store.pool.block_count * BLOCK_BYTES;
  const uint64_t *words = (const uint64_t *)store.pool.blocks;
  for (uint32_t byte = 0; byte < file_bytes; byte++) {
    if (words[byte / 8]) places[place_count++] = byte;
  }
  // Only the trace of a thread that has ended on this host is recovered in place.
  identity_of_this_thread(&store.pool.header->writer);
  store.pool.header->writer.start_ticks++;
}

static void write_file(const char *path, const void *bytes, size_t count) {
  int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  require(write_at(file, bytes, count, 0) && close(file) == 0);
}

static int expect_ok(void *unused, int columns, char **values, char **names) {
  (void)unused, (void)columns, (void)names;
  return strcmp(values[0], "ok") != 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (!file_bytes) make_sound_rings();
  uint8_t *damaged = malloc(file_bytes);
  require(damaged);
  memcpy(damaged, store.pool.blocks, file_bytes);
  for (size_t i = 0; i + 3 <= size; i += 3)
    damaged[places[(data[i] | data[i + 1] << 8) % place_count]] = data[i + 2];
  size_t cut = size % 3 == 2 ? data[size - 1] * file_bytes / 256 : 0;
  write_file(rings, damaged, file_bytes - cut);
  write_file(trace, "", 0);
  free(damaged);

  char error[512];
  if (!recording_recover_in_place(trace, error, sizeof error)) return 0;
  sqlite3 *db = NULL;
  require(sqlite3_open_v2(trace, &db, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK);
  require(sqlite3_exec(db, "PRAGMA integrity_check", expect_ok, NULL, NULL) == SQLITE_OK);
  sqlite3_close(db);
  return 0;
}
