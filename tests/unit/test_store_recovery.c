// Reading the trace of a process that died, still runs, or ran somewhere else.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/ring_file.h"
#include "store/system.h"
#include "tests/unit/support/recording.h"

enum { LAUNCHES = 500 };

static const char *beside(Recording *recording, const char *suffix) {
  static char path[PATH_MAX];
  path_with_suffix(path, recording_trace(recording), suffix);
  return path;
}

static void overwrite(const char *path, int64_t offset, const void *bytes, size_t count) {
  int file = open(path, O_WRONLY | O_CREAT, 0600);
  assert_true(write_at(file, bytes, count, offset));
  close(file);
}

static int die_inside_calls(const Recording *recording) {
  Store *store = recording_open(recording, 0);
  Ring *ring = ring_acquire(store);
  put_launches(ring, 1, LAUNCHES);
  *ring_in_flight(ring, IN_FLIGHT_CALL) = (InFlight){.start_ns = INT64_MAX, .call_id = 501, .gil = GIL_HELD};
  *ring_in_flight(ring, IN_FLIGHT_CALLBACK) = (InFlight){.start_ns = 5, .call_id = 3, .gil = GIL_AWAITED};
  *ring_in_flight(ring_acquire(store), IN_FLIGHT_CALL) = (InFlight){.start_ns = 7, .call_id = LAUNCHES};
  return raise(SIGKILL);
}

static void crash(Recording *recording) {
  assert_int_equal(await_status(recording_spawn(recording, die_inside_calls)), 128 + SIGKILL);
}

static void assert_crash_recovered(const char *trace) {
  assert_launches_intact(trace);
  assert_int_equal(recording_state(trace), RECORDING_COMPLETE);
  assert_int_equal(sql_number(trace, "SELECT count(*) FROM call_log"), LAUNCHES);
  assert_int_equal(sql_number(trace, "SELECT count(*) FROM losses"), 0);
  assert_int_equal(sql_number(trace, "SELECT ended_ns FROM processes WHERE ending = 'cut-short'"), INT64_MAX);
  assert_string_equal(sql_text(trace, "SELECT group_concat(what || call_id || gil, ' ') FROM unfinished"),
                      "call501held callback3awaited");
  assert_int_equal(sql_number(trace, "SELECT count(*) FROM unfinished"), 2);
}

static void a_copy_leaves_the_original_to_be_recovered_in_place(void **state) {
  crash(*state);
  assert_crash_recovered(recording_recovered(*state));
  const char *trace = recording_trace(*state);
  assert_int_equal(recording_state(trace), RECORDING_INTERRUPTED);
  char error[512];
  assert_true(recording_recover_in_place(trace, error, sizeof error));
  assert_int_equal(recording_file_count(*state, "*"), 1);
  assert_crash_recovered(trace);
}

static void rings_left_beside_a_finished_trace_add_nothing(void **state) {
  crash(*state);
  assert_int_equal(rename(recording_recovered(*state), recording_trace(*state)), 0);
  assert_crash_recovered(recording_recovered(*state));
}

static _Atomic uint64_t *last_put;

static int launch_for_ever(const Recording *recording) {
  Store *store = recording_open(recording, 0);
  Ring *rings[] = {ring_acquire(store), ring_acquire(store)};
  for (uint64_t id = 1; id; id++) {
    put_launches(rings[id % 2], id, id);
    *last_put = id;
    if (id % 64 == 0) usleep(100);
    while (id >= last_put[1]) usleep(1000);
  }
  return 0;
}

static void copies_of_a_busy_trace_are_whole(void **state) {
  last_put = mmap(NULL, 2 * sizeof *last_put, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  pid_t child = recording_spawn(*state, launch_for_ever);
  for (int round = 0; round < 12; round++) {
    last_put[1] += 15000;  // the child stays near, however slow this process is
    while (*last_put < last_put[1] - 5000) usleep(1000);
    if (round % 4 == 3) kill(child, SIGSTOP);
    char count[96];
    uint64_t returned = *last_put;
    snprintf(count, sizeof count, "SELECT count(*) FROM call_log WHERE id <= %llu",
             (unsigned long long)returned);
    const char *copy = recording_recovered(*state);
    kill(child, SIGCONT);
    assert_sound(copy);
    assert_int_equal(sql_number(copy, count), returned);
    assert_int_equal(sql_number(copy, "SELECT count(*) FROM losses"), 0);
    assert_string_equal(sql_text(copy, "SELECT ending FROM processes"), "running");
  }
  char error[512];
  assert_false(recording_recover_in_place(recording_trace(*state), error, sizeof error));
  kill(child, SIGKILL);
  await_status(child);
  assert_launches_intact(recording_recovered(*state));
}

static int become_another_program(const Recording *recording) {
  put_launches(ring_acquire(recording_open(recording, 0)), 1, LAUNCHES);
  return execlp("sleep", "sleep", "100", NULL);
}

static void exec_ends_a_recording_though_its_pid_lives(void **state) {
  int exec_done[2];
  assert_int_equal(pipe2(exec_done, O_CLOEXEC), 0);
  pid_t child = recording_spawn(*state, become_another_program);
  close(exec_done[1]);
  assert_int_equal(read(exec_done[0], &(char){0}, 1), 0);
  close(exec_done[0]);
  assert_int_equal(recording_state(recording_trace(*state)), RECORDING_INTERRUPTED);
  kill(child, SIGKILL);
  await_status(child);
  assert_int_equal(sql_number(recording_recovered(*state), "SELECT count(*) FROM call_log"), LAUNCHES);
}

static void another_hosts_trace_runs_until_it_falls_silent(void **state) {
  crash(*state);
  overwrite(beside(*state, RING_FILE_SUFFIX), offsetof(RingFileHeader, writer.host), "far away", 9);
  char error[512];
  assert_int_equal(recording_state(recording_trace(*state)), RECORDING_ELSEWHERE);
  assert_false(recording_recover_in_place(recording_trace(*state), error, sizeof error));
  assert_string_equal(sql_text(recording_recovered(*state), "SELECT ending FROM processes"), "running");
  overwrite(beside(*state, RING_FILE_SUFFIX), offsetof(RingFileHeader, alive_realtime_ns), &(int64_t){1}, 8);
  assert_crash_recovered(recording_recovered(*state));
}

static int die_with_a_database(const Recording *recording) {
  Ring *ring = ring_acquire(recording_open(recording, 0));
  put_launches(ring, 1, LAUNCHES);
  return pause();
}

static void damaged_rings_leave_the_database_and_a_loss(void **state) {
  pid_t child = recording_spawn(*state, die_with_a_database);
  while (!recording_file_count(*state, "*.db")) usleep(1000);
  recording_await_calls(*state, LAUNCHES);
  kill(child, SIGKILL);
  await_status(child);
  assert_int_equal(truncate(beside(*state, RING_FILE_SUFFIX), 100), 0);
  const char *copy = recording_recovered(*state);
  assert_launches_intact(copy);
  assert_string_equal(sql_text(copy, "SELECT kind FROM losses"), "rings-missing");
}

static void expect_refusal(Recording *recording, const char *reason) {
  char error[512] = "";
  assert_false(recording_recover_copy(recording_trace(recording), recording->copy, error, sizeof error));
  assert_non_null(strstr(error, reason));
}

static void files_that_cuwhy_did_not_write_are_refused(void **state) {
  enum { USER_VERSION_AT = 60, APPLICATION_ID_AT = 68 };
  crash(*state);
  assert_int_equal(rename(recording_recovered(*state), recording_trace(*state)), 0);
  unlink(beside(*state, JOURNAL_SUFFIX));
  overwrite(recording_trace(*state), USER_VERSION_AT, "\1", 1);
  expect_refusal(*state, "newer format");
  overwrite(recording_trace(*state), APPLICATION_ID_AT, "else", 4);
  expect_refusal(*state, "not a cuwhy trace");
  overwrite(recording_trace(*state), 0, "text", 4);
  expect_refusal(*state, "not a database");
  overwrite(beside(*state, JOURNAL_SUFFIX), 600, "\xd9\xd5\x05\xf9\x20\xa1\x63\xd7", 8);
  expect_refusal(*state, "malformed");
  unlink(beside(*state, JOURNAL_SUFFIX));
  assert_int_equal(mkfifo(beside(*state, JOURNAL_SUFFIX), 0600), 0);
  expect_refusal(*state, "cannot recover");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RECORDING_TEST(a_copy_leaves_the_original_to_be_recovered_in_place),
      RECORDING_TEST(rings_left_beside_a_finished_trace_add_nothing),
      RECORDING_TEST(copies_of_a_busy_trace_are_whole),
      RECORDING_TEST(exec_ends_a_recording_though_its_pid_lives),
      RECORDING_TEST(another_hosts_trace_runs_until_it_falls_silent),
      RECORDING_TEST(damaged_rings_leave_the_database_and_a_loss),
      RECORDING_TEST(files_that_cuwhy_did_not_write_are_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
