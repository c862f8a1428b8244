// What goes into the rings comes out as rows.
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/store.h"
#include "tests/unit/support/recording.h"
#include "version.h"

static void a_closed_trace_is_one_sound_file(void **state) {
  Store *store = recording_open(*state, 0);
  Ring *ring = ring_acquire(store);
  put_launches(ring, 1, 50000);
  RING_ROW(ring, TABLE_META, value_text("ending"), value_text("exit"));
  store_close(store);

  const char *trace = recording_trace(*state);
  assert_int_equal(recording_file_count(*state, "*"), 1);
  assert_int_equal(recording_state(trace), RECORDING_COMPLETE);
  assert_launches_intact(trace);
  assert_int_equal(sql_number(trace, "SELECT count(*) FROM calls"), 50000);
  assert_int_equal(sql_number(trace, "SELECT count(*) FROM launch_shapes"), 13);
  assert_int_equal(sql_number(trace, "SELECT count(*) FROM kernel_arguments"), 100);
  assert_int_equal(sql_number(trace, "SELECT count(*) FROM losses"), 0);
  assert_int_equal(sql_number(trace, "PRAGMA application_id"), TRACE_APPLICATION_ID);
  assert_int_equal(sql_number(trace, "PRAGMA user_version"), TRACE_FORMAT);
  assert_string_equal(sql_text(trace, "SELECT value FROM meta WHERE key = 'ending'"), "exit");
}

static void records_reach_the_database_while_the_store_is_open(void **state) {
  Store *store = recording_open(*state, 0);
  put_launches(ring_acquire(store), 1, 3);
  recording_await_calls(*state, 3);
  assert_int_equal(recording_state(recording_trace(*state)), RECORDING_RUNNING);
  store_close(store);
}

static void a_call_without_a_shape_keeps_its_memory_columns(void **state) {
  Store *store = recording_open(*state, 0);
  ring_put_call(ring_acquire(store), &(CallRecord){.id = 7, .object_id = 3, .memory = {.address = 64}});
  store_close(store);
  const char *row = "SELECT json_array(object_id, detail_id, address, source, bytes, work_id) FROM call_log";
  assert_string_equal(sql_text(recording_trace(*state), row), "[3,null,64,null,0,null]");
}

static void gpu_times_of_one_piece_of_work_merge(void **state) {
  Store *store = recording_open(*state, 0);
  Ring *ring = ring_acquire(store);
  GpuTime times[1000];
  for (int i = 0; i < 1000; i++) times[i] = (GpuTime){(uint64_t)(1000 - i), 50, 60};
  ring_put_gpu_times(ring, times, 1000);
  put_launches(ring, 1, 1);
  recording_await_calls(*state, 1);
  ring_put_gpu_times(ring, (GpuTime[]){{2, 70, 90}, {2, 10, 20}, {2, 30, 40}}, 3);
  store_close(store);
  const char *trace = recording_trace(*state);
  assert_int_equal(sql_number(trace, "SELECT count(*) FROM gpu_times WHERE start_ns = 50"), 999);
  const char *span = "SELECT start_ns || '+' || duration_ns FROM gpu_times WHERE work_id = 2";
  assert_string_equal(sql_text(trace, span), "10+80");
}

static void long_text_is_cut_between_characters_and_marked(void **state) {
  static char text[MAX_SOURCE_BYTES + 2];
  for (size_t i = 0; i < sizeof text; i += 2) text[i] = '\xc3', text[i + 1] = '\xa9';
  Store *store = recording_open(*state, 0);
  Ring *ring = ring_acquire(store);
  RING_ROW(ring, TABLE_SOURCES, value_int(1), value_null(), value_bytes(VALUE_TEXT, text, MAX_SOURCE_BYTES));
  RING_ROW(ring, TABLE_SOURCES, value_int(2), value_null(), value_bytes(VALUE_TEXT, text, sizeof text));
  RING_ROW(ring, TABLE_RANGE_NAMES, value_int(1), value_text(""), value_bytes(VALUE_TEXT, text, sizeof text));
  store_close(store);
  const char *trace = recording_trace(*state);
  assert_int_equal(sql_number(trace, "SELECT 2 * length(text) FROM sources WHERE hash = 1"),
                   MAX_SOURCE_BYTES);
  assert_string_equal(sql_text(trace, "SELECT substr(text, -9) FROM sources WHERE hash = 2"), "é" CUT_MARK);
  assert_string_equal(sql_text(trace, "SELECT quote(domain) || substr(name, -9) FROM range_names"),
                      "''é" CUT_MARK);
  assert_int_equal(sql_number(trace, "SELECT length(CAST(name AS BLOB)) FROM range_names"), MAX_NAME_BYTES);
}

static void put_kernel(Ring *ring, int id, const char *name) {
  RING_ROW(ring, TABLE_KERNEL_FUNCTIONS, value_int(id), value_bytes(VALUE_MANGLED, name, strlen(name)),
           value_text(name), value_null(), value_null(), value_null(), value_null());
}

static void names_are_demangled_within_the_limit(void **state) {
  // Each parameter holds the one before it twice.
  char doubling[512] = "_Z1f1pIiiE";
  for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVW"; *digit; digit++) {
    snprintf(strchr(doubling, '\0'), 16, "S_IS%c_S%c_E", *digit, *digit);
  }
  Store *store = recording_open(*state, 0);
  Ring *ring = ring_acquire(store);
  put_kernel(ring, 1, "_Z5scalePKfi");
  put_kernel(ring, 2, "f");
  put_kernel(ring, 3, "_Z!");
  put_kernel(ring, 4, doubling);
  store_close(store);
  const char *trace = recording_trace(*state);
  assert_string_equal(sql_text(trace, "SELECT group_concat(name, '|') FROM kernel_functions WHERE id < 4"),
                      "scale(float const*, int)|f|_Z!");
  assert_string_equal(sql_text(trace, "SELECT substr(name, -8) FROM kernel_functions WHERE id = 4"),
                      CUT_MARK);
}

static void a_row_that_does_not_fit_its_table_is_a_loss(void **state) {
  Store *store = recording_open(*state, 0);
  Ring *ring = ring_acquire(store);
  RING_ROW(ring, TABLE_APIS, value_int(1));
  RING_ROW(ring, TABLE_META, value_null(), value_int(1));
  put_launches(ring, 1, 10);
  store_close(store);
  const char *trace = recording_trace(*state);
  assert_int_equal(sql_number(trace, "SELECT count FROM loss_log WHERE kind = 'damaged-records'"), 2);
  assert_int_equal(sql_number(trace, "SELECT count(*) FROM call_log"), 10);
}

typedef struct {
  Store *store;
  _Atomic uint64_t last_id;
} Shared;

static void *launch_through_short_lived_rings(void *argument) {
  Shared *shared = argument;
  for (int round = 0; round < 100; round++) {
    Ring *ring = ring_acquire(shared->store);
    for (int i = 0; i < 100; i++) {
      uint64_t id = ++shared->last_id;
      put_launches(ring, id, id);
    }
    ring_release(ring);
  }
  return NULL;
}

static void threads_share_and_reuse_rings(void **state) {
  enum { THREADS = 8 };
  Shared shared = {.store = recording_open(*state, 0)};
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++)
    pthread_create(&threads[i], NULL, launch_through_short_lived_rings, &shared);
  for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
  store_close(shared.store);
  assert_launches_intact(recording_trace(*state));
  assert_int_equal(sql_number(recording_trace(*state), "SELECT count(*) FROM call_log"), THREADS * 10000);
}

static void thousands_of_rings_are_held_at_once(void **state) {
  enum { RINGS = 7000 };
  Store *store = recording_open(*state, 0);
  for (uint64_t id = 1; id <= RINGS; id++) put_launches(ring_acquire(store), id, id);
  store_close(store);
  assert_int_equal(sql_number(recording_trace(*state), "SELECT count(*) FROM call_log"), RINGS);
}

static int64_t size_with_rings(Recording *recording, int count) {
  Store *store = recording_open(recording, 0);
  Ring *rings[8];
  for (int i = 0; i < count; i++) rings[i] = ring_acquire(store);
  for (uint64_t id = 1; id <= 40000; id++) put_launches(rings[id % count], id, id);
  store_close(store);
  struct stat status;
  assert_int_equal(stat(recording_trace(recording), &status), 0);
  unlink(recording->trace);
  return status.st_size;
}

static void many_rings_fill_pages_as_well_as_one(void **state) {
  assert_in_range(size_with_rings(*state, 8), 0, size_with_rings(*state, 1) * 105 / 100);
}

static void each_store_gets_a_file_of_its_own(void **state) {
  const Recording *recording = *state;
  StoreOptions options = {.directory = recording->directory, .stem = ".a/b c"};
  Store *first = store_open(&options);
  store_close(store_open(&options));
  store_close(first);
  store_close(store_open(&options));
  assert_int_equal(recording_file_count(recording, "_a_b_c-*.db"), 3);
}

static void records_after_the_close_do_no_harm(void **state) {
  Store *store = recording_open(*state, 0);
  Ring *ring = ring_acquire(store);
  store_close(store);
  put_launches(ring, 1, 100000);
  put_launches(ring_acquire(store), 1, 10);
  store_close(store);
  assert_int_equal(sql_number(recording_trace(*state), "SELECT count(*) FROM call_log"), 0);
}

static void request(const Recording *recording, bool start) {
  char error[256];
  assert_true(recording_request(recording->directory, start, error, sizeof error));
}

static WindowRequest await_request(Store *store) {
  WindowRequest found = REQUEST_NONE;
  for (int tries = 0; tries < 6000 && !(found = store_take_request(store)); tries++) usleep(10000);
  return found;
}

static void requests_arrive_once_and_hold_for_later_processes(void **state) {
  Store *store = recording_open(*state, 0);
  assert_int_equal(store_take_request(store), REQUEST_NONE);
  for (int i = 0; i < 2; i++) {
    request(*state, true);
    assert_int_equal(await_request(store), REQUEST_START);
    assert_int_equal(store_take_request(store), REQUEST_NONE);
  }
  request(*state, false);
  Store *later = recording_open(*state, 0);
  assert_int_equal(store_take_request(later), REQUEST_STOP);
  assert_int_equal(await_request(store), REQUEST_STOP);
  store_close(later);
  store_close(store);
}

static void a_request_needs_its_folder(void **state) {
  char error[256];
  assert_false(recording_request(((Recording *)*state)->directory, true, error, sizeof error));
  assert_non_null(strstr(error, "No such file or directory"));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RECORDING_TEST(a_closed_trace_is_one_sound_file),
      RECORDING_TEST(records_reach_the_database_while_the_store_is_open),
      RECORDING_TEST(a_call_without_a_shape_keeps_its_memory_columns),
      RECORDING_TEST(gpu_times_of_one_piece_of_work_merge),
      RECORDING_TEST(long_text_is_cut_between_characters_and_marked),
      RECORDING_TEST(names_are_demangled_within_the_limit),
      RECORDING_TEST(a_row_that_does_not_fit_its_table_is_a_loss),
      RECORDING_TEST(threads_share_and_reuse_rings),
      RECORDING_TEST(thousands_of_rings_are_held_at_once),
      RECORDING_TEST(many_rings_fill_pages_as_well_as_one),
      RECORDING_TEST(each_store_gets_a_file_of_its_own),
      RECORDING_TEST(records_after_the_close_do_no_harm),
      RECORDING_TEST(requests_arrive_once_and_hold_for_later_processes),
      RECORDING_TEST(a_request_needs_its_folder),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
