// Whatever fails, and whenever, each record is either in the recovered trace once or counted as lost.
#include <errno.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "store/store.h"
#include "tests/unit/support/recording.h"

// The fault comes when the count reaches 0. It is negative while none is planned.
static atomic_long writes_left = -1, allocations_left = -1;
static atomic_bool write_kills, space_is_gone;

// These two replace the C library's for the whole test program.
ssize_t pwrite(int descriptor, const void *bytes, size_t count, off_t offset) {
  if (writes_left > 0) {
    writes_left--;
  } else if (writes_left == 0) {
    syscall(SYS_pwrite64, descriptor, bytes, count / 2, offset);
    if (write_kills) kill(getpid(), SIGKILL);
    errno = ENOSPC;
    return -1;
  }
  return syscall(SYS_pwrite64, descriptor, bytes, count, offset);
}

int posix_fallocate(int descriptor, off_t offset, off_t length) {
  if (space_is_gone) return ENOSPC;
  return ftruncate(descriptor, offset + length) ? errno : 0;
}

static sqlite3_mem_methods real_memory;

static void *failing_malloc(int bytes) {
  if (allocations_left > 0) allocations_left--;
  return allocations_left == 0 ? NULL : real_memory.xMalloc(bytes);
}

static int install_failing_malloc(void **state) {
  (void)state;
  sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_memory);
  sqlite3_mem_methods failing = real_memory;
  failing.xMalloc = failing_malloc;
  return sqlite3_config(SQLITE_CONFIG_MALLOC, &failing) || sqlite3_initialize();
}

// A range has no key, so one that was written twice would show.
static void put_pairs(Ring *ring, uint64_t count, _Atomic uint64_t *done) {
  for (uint64_t id = 1; id <= count; id++) {
    put_launches(ring, id, id);
    RING_ROW(ring, TABLE_RANGE_LOG, value_int((int64_t)id), value_null(), value_null(), value_null(),
             value_null());
    if (done) *done = id;
  }
}

static void record_pairs(const Recording *recording, uint64_t count, uint64_t max_bytes,
                         _Atomic uint64_t *done) {
  Store *store = recording_open(recording, max_bytes);
  Ring *ring = ring_acquire(store);
  put_pairs(ring, count, done);
  RING_ROW(ring, TABLE_META, value_text("ending"), value_text("exit"));
  store_close(store);
}

static int64_t lost(const char *trace) { return sql_number(trace, "SELECT total(count) FROM losses"); }

static int64_t kept(const char *trace) {
  assert_launches_intact(trace);
  assert_int_equal(sql_number(trace, "SELECT count(*) - count(DISTINCT name_id) FROM range_log"), 0);
  return sql_number(trace,
                    "SELECT (SELECT count(*) FROM call_log) + (SELECT count(*) FROM range_log) +"
                    " (SELECT count(*) FROM own_time)");
}

// Rows of own_time are records too, and their number is not known.
static void assert_accounted_for(const char *trace, int64_t pairs) {
  assert_in_range(kept(trace) + lost(trace), 2 * pairs, 2 * pairs + pairs / 50 + 50);
  assert_string_equal(sql_text(trace, "SELECT ending FROM processes"), "exit");
}

// Returns whether the fault came before the trace was complete.
static bool survives_fault(Recording *recording, atomic_long *countdown, long start, const char *warning) {
  enum { PAIRS = 300 };
  recording_clear(recording);
  recording_catch_warnings(recording);
  *countdown = start;
  record_pairs(recording, PAIRS, 0, NULL);
  *countdown = -1;
  bool failed = recording_file_count(recording, "*-rings");
  if (failed) recording_expect_warning(recording, warning);
  assert_accounted_for(recording_recovered(recording), PAIRS);
  return failed;
}

static void any_write_may_fail(void **state) {
  long writes = 0;
  while (survives_fault(*state, &writes_left, writes, "No space left on device")) writes += 3;
  assert_true(writes > 30);
}

static void any_allocation_may_fail(void **state) {
  long allocations = 1;
  while (survives_fault(*state, &allocations_left, allocations, "out of memory")) {
    allocations += 1 + allocations / 4;
  }
  assert_true(allocations > 1000);
}

static _Atomic uint64_t *pairs_done;
static long fatal_write;

static int die_at_a_write(const Recording *recording) {
  write_kills = true;
  writes_left = fatal_write;
  record_pairs(recording, 8000, 0, pairs_done);
  return 0;
}

static void a_kill_inside_any_write_loses_nothing(void **state) {
  pairs_done = mmap(NULL, sizeof *pairs_done, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  for (fatal_write = 0;; fatal_write += 7) {
    *pairs_done = 0;
    recording_clear(*state);
    int status = await_status(recording_spawn(*state, die_at_a_write));
    if (status == 0) break;
    assert_int_equal(status, 128 + SIGKILL);
    char error[512];
    const char *trace = recording_trace(*state);
    assert_true(recording_recover_in_place(trace, error, sizeof error));
    assert_int_equal(recording_file_count(*state, "*"), 1);
    assert_true(kept(trace) >= 2 * (int64_t)*pairs_done);
    assert_in_range(sql_number(trace, "SELECT count(*) FROM range_log"), *pairs_done, *pairs_done + 1);
    assert_int_equal(lost(trace), 0);
  }
  assert_true(fatal_write > 100);
}

static void what_comes_after_a_failure_is_counted(void **state) {
  recording_catch_warnings(*state);
  writes_left = 200;
  record_pairs(*state, 400000, 0, NULL);
  writes_left = -1;
  recording_expect_warning(*state, "No space left on device");
  const char *trace = recording_recovered(*state);
  assert_accounted_for(trace, 400000);
  assert_non_null(strstr(sql_text(trace, "SELECT detail FROM losses"), "No space left on device"));
}

static void rings_that_cannot_grow_make_the_program_wait(void **state) {
  Store *store = recording_open(*state, 0);
  space_is_gone = true;
  put_launches(ring_acquire(store), 1, 60000);
  store_close(store);
  space_is_gone = false;
  const char *trace = recording_trace(*state);
  assert_int_equal(sql_number(trace, "SELECT count(*) FROM call_log"), 60000);
  assert_int_equal(lost(trace), 0);
  assert_int_equal(sql_number(trace, "SELECT max(tid) FROM own_time WHERE reason = 'writer'"), getpid());
}

static rlim_t file_limit;

static int record_under_a_file_limit(const Recording *recording) {
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){file_limit, file_limit});
  record_pairs(recording, 50000, 0, NULL);
  return 0;
}

static void a_file_size_limit_raises_no_signal(void **state) {
  file_limit = 600 << 10;
  recording_catch_warnings(*state);
  assert_int_equal(await_status(recording_spawn(*state, record_under_a_file_limit)), 0);
  recording_expect_warning(*state, "File too large");
  const char *trace = recording_recovered(*state);
  assert_accounted_for(trace, 50000);
  assert_true(kept(trace) > 1000 && lost(trace) > 0);
}

static int put_more_than_the_rings_hold(const Recording *recording) {
  static char source[MAX_SOURCE_BYTES];
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){250 << 10, 250 << 10});
  Store *store = recording_open(recording, 0);
  Ring *ring = ring_acquire(store);
  RING_ROW(ring, TABLE_SOURCES, value_int(1), value_null(), value_bytes(VALUE_TEXT, source, sizeof source));
  put_launches(ring, 1, 100);
  store_close(store);
  return 0;
}

static void a_record_larger_than_the_rings_is_dropped_alone(void **state) {
  recording_catch_warnings(*state);
  assert_int_equal(await_status(recording_spawn(*state, put_more_than_the_rings_hold)), 0);
  recording_expect_warning(*state, "no room");
  assert_int_equal(sql_number(recording_trace(*state), "SELECT count(*) FROM call_log"), 100);
  assert_int_equal(lost(recording_trace(*state)), 1);
}

static void a_disk_that_is_full_from_the_start_gets_no_file(void **state) {
  recording_catch_warnings(*state);
  space_is_gone = true;
  assert_null(recording_open(*state, 0));
  space_is_gone = false;
  recording_expect_warning(*state, "No space left on device");
  assert_int_equal(recording_file_count(*state, "*"), 0);
}

static void a_folder_that_cannot_be_made_is_one_warning(void **state) {
  recording_catch_warnings(*state);
  assert_null(store_open(&(StoreOptions){.directory = "/dev/null/traces", .stem = "test"}));
  recording_expect_warning(*state, "/dev/null/traces: Not a directory");
}

static void a_vanished_folder_is_one_warning(void **state) {
  recording_catch_warnings(*state);
  Store *store = recording_open(*state, 0);
  Ring *ring = ring_acquire(store);
  put_launches(ring, 1, 1);
  recording_await_calls(*state, 1);
  recording_clear(*state);
  put_launches(ring, 2, 100000);
  store_close(store);
  recording_expect_warning(*state, "deleted");
}

static void the_size_limit_holds_and_is_used(void **state) {
  enum { LIMIT = 1 << 20 };
  recording_catch_warnings(*state);
  record_pairs(*state, 50000, LIMIT, NULL);
  recording_expect_warning(*state, "size limit");
  const char *trace = recording_trace(*state);
  struct stat status;
  assert_int_equal(stat(trace, &status), 0);
  assert_in_range(status.st_size, LIMIT * 9 / 10, LIMIT);
  assert_int_equal(recording_file_count(*state, "*"), 1);
  assert_accounted_for(trace, 50000);
  assert_string_equal(sql_text(trace, "SELECT group_concat(kind) FROM losses"), "size-limit");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RECORDING_TEST(any_write_may_fail),
      RECORDING_TEST(any_allocation_may_fail),
      RECORDING_TEST(a_kill_inside_any_write_loses_nothing),
      RECORDING_TEST(what_comes_after_a_failure_is_counted),
      RECORDING_TEST(rings_that_cannot_grow_make_the_program_wait),
      RECORDING_TEST(a_file_size_limit_raises_no_signal),
      RECORDING_TEST(a_record_larger_than_the_rings_is_dropped_alone),
      RECORDING_TEST(a_disk_that_is_full_from_the_start_gets_no_file),
      RECORDING_TEST(a_folder_that_cannot_be_made_is_one_warning),
      RECORDING_TEST(a_vanished_folder_is_one_warning),
      RECORDING_TEST(the_size_limit_holds_and_is_used),
  };
  return cmocka_run_group_tests(tests, install_failing_malloc, NULL);
}
