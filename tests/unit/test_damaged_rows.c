// Rows of a trace are untrusted: whatever they hold, the analysis ends, and its accounts add up.
#include "analyzer/util/fields.h"
#include "tests/unit/support/timeline.h"
#include "tests/unit/support/unit.h"

enum { ROUNDS = 120, STEPS = 12, DAMAGES = 6 };

static void run_a_little_of_everything(Timeline *t) {
  uint32_t streams[] = {timeline_stream(t, "blocking"), timeline_stream(t, "non-blocking"), LEGACY_STREAM};
  const uint64_t buffer = 0x7f000000;
  for (uint32_t step = 0; step < STEPS; step++) {
    uint32_t stream = streams[step % COUNT_OF(streams)];
    int64_t handed_over = timeline_now(t);
    timeline_thread(t, 1 + step % 2);
    timeline_wait_until(t, handed_over, timeline_stack(t, 9));
    CALL(t, .kind = KIND_ALLOC_DEVICE, .line = 1, .address = buffer, .bytes = 1 << 20, .cost = MS);
    CALL(t, .kind = KIND_COPY, .line = 2, .stream = stream, .flags = COPY_FLAGS(DEVICE, PAGEABLE),
         .address = buffer, .bytes = 1 << 20, .gpu = MS);
    CALL(t, .kind = KIND_STREAM_WAIT_EVENT, .line = 3, .stream = stream, .object = 1);
    CALL(t, .kind = KIND_LAUNCH, .line = (int)step % 2 * 4, .stream = stream, .gpu = 3 * MS, .words = &buffer,
         .word_count = 1);
    CALL(t, .kind = KIND_CALLBACK, .line = 5, .stream = stream, .gpu = 2 * MS);
    CALL(t, .kind = KIND_EVENT_RECORD, .line = 6, .stream = stream, .object = 1);
    timeline_sync(t, 7, step % 2 ? stream : 0);
    CALL(t, .kind = KIND_FREE_DEVICE, .line = 8, .address = buffer);
    timeline_wait(t, step % 2 ? "socket" : "sleep", 4 * MS, timeline_stack(t, 10));
  }
}

static void damage(Timeline *t, unsigned *seed) {
  static const char *const COLUMNS[][2] = {
      {"call_log", "start_ns"},     {"call_log", "duration_ns"},   {"call_log", "api_id"},
      {"call_log", "thread_id"},    {"call_log", "stream_id"},     {"call_log", "stack_id"},
      {"call_log", "work_id"},      {"call_log", "flags"},         {"call_log", "object_id"},
      {"call_log", "bytes"},        {"call_log", "result"},        {"gpu_times", "start_ns"},
      {"gpu_times", "duration_ns"}, {"callback_runs", "start_ns"}, {"callback_runs", "duration_ns"},
      {"callback_runs", "call_id"}, {"callback_runs", "in_graph"}, {"waits", "start_ns"},
      {"waits", "duration_ns"},     {"waits", "thread_id"},        {"streams", "context_id"},
      {"streams", "device"},        {"threads", "end_ns"},         {"devices", "sm_count"},
      {"launch_shapes", "block_x"}};
  // Each is used with the column's name.
  static const char *const VALUES[] = {"0 * %s",
                                       "-%s",
                                       "%s + 1",
                                       "%s * 3",
                                       "%s + 7000000",
                                       "%s - 7000000",
                                       "nullif(%s, %s)",
                                       "9223372036854775807 + 0 * %s",
                                       "-9223372036854775807 + 0 * %s",
                                       "'text' || %s"};
  const char *const *column = COLUMNS[(size_t)rand_r(seed) % COUNT_OF(COLUMNS)];
  char *value = sqlite3_mprintf(VALUES[(size_t)rand_r(seed) % COUNT_OF(VALUES)], column[1], column[1]);
  int every = 1 + rand_r(seed) % 7;
  timeline_sql(t, "UPDATE %s SET %s = %s WHERE rowid %% %d = %d", column[0], column[1], value, every,
               rand_r(seed) % every);
  sqlite3_free(value);
}

static void the_accounts_add_up_whatever_the_rows_hold(void **state) {
  (void)state;
  for (unsigned round = 0; round < ROUNDS; round++) {
    Timeline *t = timeline_new();
    run_a_little_of_everything(t);
    unsigned seed = round;
    for (unsigned i = 0; i < round % DAMAGES; i++) damage(t, &seed);
    json_t *report = timeline_report(t);
    double total = accounted(report, NULL), wall = field_number(report, "wall_s");
    assert_true(total >= wall * 0.999999 && total <= wall * 1.000001);
    assert_true(field_number(report, "recoverable_s") <= wall);
    timeline_free(t);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_accounts_add_up_whatever_the_rows_hold)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
