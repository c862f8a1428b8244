#include "store/recover.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/drain.h"
#include "store/snapshot.h"
#include "store/system.h"
#include "store/tables.h"
#include "version.h"

// How stale another host's sign of life may be: NFS writes mapped pages back about twice a minute.
#define SILENCE_NS (90 * NS_PER_S)

static int64_t size_beside(const char *db_path, const char *suffix) {
  char path[PATH_MAX];
  struct stat status;
  return path_with_suffix(path, db_path, suffix) && stat(path, &status) == 0 ? status.st_size : -1;
}

static void remove_beside(const char *db_path, const char *suffix) {
  char path[PATH_MAX];
  if (path_with_suffix(path, db_path, suffix)) unlink(path);
}

RecordingState recording_state(const char *db_path) {
  RingFileHeader header;
  if (!ring_header_read(db_path, &header)) {
    bool leftovers = size_beside(db_path, RING_FILE_SUFFIX) >= 0 || size_beside(db_path, JOURNAL_SUFFIX) > 0;
    return leftovers ? RECORDING_INTERRUPTED : RECORDING_COMPLETE;
  }
  Liveness liveness = identity_liveness(&header.writer);
  if (liveness == THREAD_OUT_OF_SIGHT) return RECORDING_ELSEWHERE;
  return liveness == THREAD_ALIVE ? RECORDING_RUNNING : RECORDING_INTERRUPTED;
}

// SQLite deletes the file that a journal's last bytes name. cuwhy's journals name none.
static bool journal_names_a_file(const char *db_path) {
  static const unsigned char marker[] = {0xd9, 0xd5, 0x05, 0xf9, 0x20, 0xa1, 0x63, 0xd7};
  char path[PATH_MAX];
  int64_t size = 0;
  int journal = path_with_suffix(path, db_path, JOURNAL_SUFFIX) ? open_regular(path, &size) : -1;
  if (journal < 0) return errno != ENOENT;
  unsigned char end[sizeof marker] = {0};
  size_t got = 0;
  if (size >= (int64_t)sizeof end) read_at(journal, end, sizeof end, size - (int64_t)sizeof end, &got);
  close(journal);
  return memcmp(end, marker, sizeof end) == 0;
}

// Nothing that the file's schema asks for is run.
static int open_untrusted(const char *path, sqlite3 **db) {
  if (journal_names_a_file(path)) return SQLITE_CORRUPT;
  int result = sqlite3_open_v2(path, db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none");
  if (result) return result;
  sqlite3_db_config(*db, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
  sqlite3_db_config(*db, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
  sqlite3_db_config(*db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
  sqlite3_db_config(*db, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
  sqlite3_limit(*db, SQLITE_LIMIT_LENGTH, 2 * MAX_RECORD_BYTES);
  return sqlite3_exec(*db,
                      "PRAGMA synchronous = OFF; PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY;"
                      "PRAGMA ignore_check_constraints = ON",
                      NULL, NULL, NULL);
}

// Returns what is wrong, or NULL. A process that died early leaves its rings and an empty database.
static const char *check_format(sqlite3 *db, const RingSnapshot *rings) {
  int64_t pages = 0;
  int64_t application = 0;
  int64_t format = 0;
  int result = run_sql(db, "PRAGMA page_count", &pages);
  if (!result) result = run_sql(db, "PRAGMA application_id", &application);
  if (!result) result = run_sql(db, "PRAGMA user_version", &format);
  if (result) return sqlite3_errstr(result);
  if (!pages && rings->header) return NULL;
  if (application != TRACE_APPLICATION_ID) return "it is not a cuwhy trace";
  return format > TRACE_FORMAT ? "it has a newer format; upgrade cuwhy" : NULL;
}

static int add_unfinished(sqlite3 *db, const InFlight *flight, InFlightSlot slot) {
  static const char *const gil_names[] = {[GIL_HELD] = "held", [GIL_AWAITED] = "awaited"};
  if (!flight->start_ns) return SQLITE_OK;
  Value row[] = {value_text(slot == IN_FLIGHT_CALL ? "call" : "callback"),
                 value_id(flight->call_id),
                 value_int(flight->api_id),
                 value_id(flight->thread_id),
                 value_int(flight->start_ns),
                 value_id(flight->stack_id),
                 value_id(flight->stream_id),
                 value_id(flight->object_id),
                 value_text(flight->gil <= GIL_AWAITED ? gil_names[flight->gil] : NULL)};
  // A call may have been recorded in the instant before its slot was cleared.
  return run_sql_with(db,
                      "INSERT INTO unfinished SELECT ?, ?, ?, ?, ?, ?, ?, ?, ? "
                      "WHERE ?1 = 'callback' OR NOT EXISTS (SELECT 1 FROM call_log WHERE id = ?2)",
                      row, sizeof row / sizeof *row);
}

static int describe_ending(sqlite3 *db, const RingSnapshot *rings, RecordingState state) {
  int64_t exited = 0;
  int result = run_sql(db, "SELECT 1 FROM meta WHERE key = 'ending' AND value = 'exit'", &exited);
  if (result || exited) return result;
  for (uint32_t i = 0; i < rings->ring_count; i++) {
    const InFlight *flights = ring_control(&rings->blocks[rings->rings[i]])->in_flight;
    for (int slot = 0; slot < IN_FLIGHT_SLOTS && !result; slot++) {
      result = add_unfinished(db, &flights[slot], (InFlightSlot)slot);
    }
  }
  int64_t alive_ns = rings->header ? rings->header->alive_ns : 0;
  bool heard_from = rings->header && rings->header->alive_realtime_ns > clock_ns(CLOCK_REALTIME) - SILENCE_NS;
  bool running = state == RECORDING_RUNNING || (state == RECORDING_ELSEWHERE && heard_from);
  Value row[] = {value_text(running ? "running" : "cut-short"),
                 value_int(state == RECORDING_RUNNING ? clock_ns(CLOCK_MONOTONIC) : alive_ns)};
  const char *sql =
      "INSERT OR REPLACE INTO meta VALUES ('ending', ?), ('ended_ns', max(?,"
      " coalesce((SELECT max(start_ns) FROM unfinished), 0), coalesce((SELECT max(start_ns + duration_ns)"
      " FROM (SELECT start_ns, duration_ns FROM call_log ORDER BY id DESC LIMIT 65536)), 0)))";
  return result ? result : run_sql_with(db, sql, row, 2);
}

static int replay_rings(Drain *drain, const RingSnapshot *rings) {
  int result = SQLITE_OK;
  for (uint32_t i = 0; i < rings->ring_count && !result; i++) result = drain_add_ring(drain, rings->rings[i]);
  if (!result) drain_look(drain, &rings->block_count);
  while (!result && drain_has_work(drain)) result = drain_step(drain, NULL, NULL);
  return result;
}

static int complete(sqlite3 *db, const RingSnapshot *rings, RecordingState state) {
  Drain *drain = NULL;
  int result = drain_open(db, rings->blocks, rings->header ? rings->header->max_bytes : 0, &drain);
  if (!drain) return result;
  if (!result) result = replay_rings(drain, rings);
  drain_close(drain);
  if (!result) result = drain_begin_finish(db, rings->header);
  if (!result && rings->block_count <= HEADER_BLOCKS) {
    result = count_loss(db, "rings-missing", 1, "the file with the last moments is missing or damaged");
  }
  if (!result) result = describe_ending(db, rings, state);
  return result ? result : run_sql(db, "COMMIT", NULL);
}

static const char *complete_file(const char *path, const RingSnapshot *rings, RecordingState state) {
  sqlite3 *db = NULL;
  int result = open_untrusted(path, &db);
  const char *problem = result ? NULL : check_format(db, rings);
  if (!result && !problem) result = complete(db, rings, state);
  sqlite3_close(db);
  if (result) return sqlite3_errstr(result);
  if (!problem) remove_beside(path, JOURNAL_SUFFIX);
  return problem;
}

static bool report(const char *db_path, const char *problem, char *error, size_t error_size) {
  if (problem) snprintf(error, error_size, "cannot recover %s: %s", db_path, problem);
  return !problem;
}

bool recording_recover_copy(const char *db_path, const char *copy_path, char *error, size_t error_size) {
  RecordingState state = recording_state(db_path);
  RingSnapshot rings;
  bool copied = ring_snapshot_take(db_path, &rings) && database_snapshot_take(db_path, copy_path);
  const char *problem = copied ? complete_file(copy_path, &rings, state) : strerror(errno);
  ring_snapshot_free(&rings);
  if (problem) remove_beside(copy_path, JOURNAL_SUFFIX);
  return report(db_path, problem, error, error_size);
}

bool recording_recover_in_place(const char *db_path, char *error, size_t error_size) {
  RecordingState state = recording_state(db_path);
  if (state == RECORDING_COMPLETE) return true;
  if (state != RECORDING_INTERRUPTED) return report(db_path, "it may still be recorded", error, error_size);
  // The program's own database may lie in the same folder, in the middle of a transaction.
  if (size_beside(db_path, RING_FILE_SUFFIX) < 0)
    return report(db_path, "it has no ring file", error, error_size);
  RingSnapshot rings;
  const char *problem =
      ring_snapshot_take(db_path, &rings) ? complete_file(db_path, &rings, state) : strerror(errno);
  ring_snapshot_free(&rings);
  if (!problem) remove_beside(db_path, RING_FILE_SUFFIX);
  return report(db_path, problem, error, error_size);
}
