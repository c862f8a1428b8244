#include "tests/unit/support/scene.h"

#define RULE "misleading-timer"
#define NOW \
  { "std::chrono::_V2::steady_clock::now()", 0, "/usr/lib/libstdc++.so.6" }

enum { TRIALS = 8, START = 10, STOP = 14 };

static void read_at(Timeline *t, uint32_t stack) {
  timeline_sql(t, "INSERT INTO clock_reads VALUES (%d, %lld, %u, 0, 0)", MAIN_THREAD,
               TIMELINE_ORIGIN + timeline_now(t), stack);
  timeline_host(t, US);
}

// One letter for each step: `k` launches, `s` synchronizes, `c` copies to the host, `h` works on the host,
// `j` launches as JAX does and `w` waits for that, `x` makes reads that get no stack, and a digit reads the
// clock with that one of `stacks`, or else at that many lines below START.
static void play(Timeline *t, const char *script, int times, const uint32_t *stacks) {
  int64_t done = 0;
  for (int i = 0; i < times; i++) {
    for (const char *step = script; *step; step++) {
      if (*step == 'k') timeline_launch(t, 50, 0, 5 * MS);
      if (*step == 's') timeline_sync(t, 51, 0);
      if (*step == 'c')
        CALL(t, .kind = KIND_COPY, .line = 52, .flags = COPY_FLAGS(PAGEABLE, DEVICE), .gpu = US);
      if (*step == 'j') done = scene_jax_launch(t, 53, 5 * MS);
      if (*step == 'w') scene_jax_wait(t, 54, done);
      if (*step == 'x')
        timeline_sql(t, "INSERT INTO clock_reads VALUES (%d, %lld, NULL, 9, 0)", MAIN_THREAD,
                     TIMELINE_ORIGIN + timeline_now(t));
      if (*step == 'p') timeline_host(t, 15 * US);
      if (*step == 'h') timeline_host(t, 2 * MS);
      if (*step >= '0' && *step <= '9')
        read_at(t, stacks ? stacks[*step - '0'] : timeline_stack(t, START + *step - '0'));
    }
  }
}

// The loop is timed as a whole too, and rightly.
static void play_loop(Timeline *t, const char *script, const uint32_t *stacks) {
  play(t, "ks", 1, NULL);
  read_at(t, timeline_stack(t, 2));
  play(t, script, TRIALS, stacks);
  timeline_sync(t, 90, 0);
  read_at(t, timeline_stack(t, 91));
}

static json_t *expect_timer(Timeline *t, int line) { return expect_finding(t, RULE, "no-sync", line, 0); }

static void says_what_was_measured_and_what_the_work_took(void **state) {
  play_loop(*state, "0kk4", NULL);
  json_t *finding = expect_timer(*state, STOP), *evidence = json_object_get(finding, "evidence");
  assert_float_equal(number_at(evidence, "measured_s"), 7e-6, 1e-6);
  assert_float_equal(number_at(evidence, "work_s"), 0.01, 1e-4);
  assert_int_equal(number_at(finding, "count"), TRIALS);
  assert_int_equal(related_line(finding, "timer started here"), START);
}

static void finds_these_loops(void **state) {
  (void)state;
  static const char *const SCRIPTS[] = {
      "0k4s",     // synchronizes too late
      "0k4c5",    // the next phase pays
      "0h1k4c5",  // the same, after a phase on the host
      "0j4w",     // JAX waits too late
      "0h12k4",   // after a timer of host work
  };
  for (size_t i = 0; i < COUNT_OF(SCRIPTS); i++) {
    Timeline *t = timeline_new();
    play_loop(t, SCRIPTS[i], NULL);
    expect_timer(t, STOP);
    timeline_free(t);
  }
}

static void is_silent_on_these_loops(void **state) {
  (void)state;
  static const char *const SCRIPTS[] = {
      "0ks4",       // synchronizes
      "0kc4",       // fetches the result
      "0ks4k",      // untimed work before the next start
      "k0h4",       // times host work between launches
      "0h1k2h3k",   // twice
      "0h1k2ks3",   // untimed work between two timers
      "k0",         // logs each step
      "0k1s2",      // times the launch and the wait apart
      "0j1w2",      // the same in JAX
      "0jw4",       // JAX waits in time
      "0111k",      // polls the clock
      "0111k2333",  // before and after a launch
      "0hhhk4",     // the host's work is most of it
  };
  for (size_t i = 0; i < COUNT_OF(SCRIPTS); i++) {
    Timeline *t = timeline_new();
    play_loop(t, SCRIPTS[i], NULL);
    if (report_entry(timeline_report(t), "findings", RULE)) assert_string_equal(SCRIPTS[i], "");
    timeline_free(t);
  }
}

static void finds_a_timer_that_runs_once(void **state) {
  play(*state, "ks01kk4s5", 1, NULL);
  expect_timer(*state, STOP);
}

static void a_start_after_an_unfinished_warm_up_is_no_stop(void **state) {
  play(*state, "ks01k2kks3", 1, NULL);
  expect_silence_of(*state, RULE);
}

static void a_timer_that_also_notes_the_launch_time_is_fine(void **state) {
  play(*state, "ks0kk1s2", 1, NULL);
  expect_silence_of(*state, RULE);
}

static void a_helper_is_blamed_on_its_caller(void **state) {
  uint32_t stacks[] = {NATIVE_STACK(*state, NOW, {"now()", 3, NULL}, {"main", START, NULL}),
                       NATIVE_STACK(*state, NOW, {"now()", 3, NULL}, {"main", STOP, NULL})};
  play_loop(*state, "0k1", stacks);
  expect_timer(*state, STOP);
}

static void a_scoped_timer_is_blamed_on_its_declaration(void **state) {
  uint32_t stacks[] = {NATIVE_STACK(*state, NOW, {"Timer::Timer()", 3, NULL}, {"main", START, NULL}),
                       NATIVE_STACK(*state, NOW, {"Timer::~Timer()", 4, NULL}, {"main", STOP, NULL})};
  play_loop(*state, "0k1", stacks);
  expect_timer(*state, START);
}

static void timeit_is_blamed_on_its_caller(void **state) {
  uint32_t stacks[] = {timeline_python_stack(*state, START, "<timeit-src>", "inner"),
                       timeline_python_stack(*state, START, "<timeit-src>", "inner_stop")};
  play_loop(*state, "0k1", stacks);
  expect_timer(*state, START);
}

static void a_log_helper_is_no_timer(void **state) {
  uint32_t stacks[] = {NATIVE_STACK(*state, NOW, {"log_line(char const*)", 3, NULL}, {"main", START, NULL}),
                       NATIVE_STACK(*state, NOW, {"log_line(char const*)", 3, NULL}, {"main", STOP, NULL})};
  play_loop(*state, "0pk1p", stacks);
  expect_silence_of(*state, RULE);
}

static void a_progress_bar_is_no_timer(void **state) {
  uint32_t stacks[] = {timeline_python_stack(*state, START, PACKAGES "tqdm/std.py", "update"),
                       timeline_python_stack(*state, STOP, PACKAGES "tqdm/std.py", "refresh")};
  play_loop(*state, "0k1", stacks);
  expect_silence_of(*state, RULE);
}

static void a_native_library_is_no_timer(void **state) {
  uint32_t stacks[] = {
      NATIVE_STACK(*state, NOW, {"begin", 0, "/usr/lib/libnccl.so.2"}, {"main", START, NULL}),
      NATIVE_STACK(*state, NOW, {"end", 0, "/usr/lib/libnccl.so.2"}, {"main", STOP, NULL})};
  play_loop(*state, "0k1", stacks);
  expect_silence_of(*state, RULE);
}

static void finds_a_timer_that_runs_once_in_jax(void **state) {
  play(*state, "jw01jj4w5s", 1, NULL);
  expect_timer(*state, STOP);
}

static void a_loop_that_runs_again_loses_its_first_start_each_time(void **state) {
  for (int run = 0; run < 3; run++) {
    play(*state, "ksxk4s", 1, NULL);
    play(*state, "0k4s", TRIALS, NULL);
  }
  assert_int_equal(number_at(expect_timer(*state, STOP), "count"), 3 * TRIALS);
}

static void a_threads_first_call_is_inside_the_timer(void **state) {
  play(*state, "k4s", 1, NULL);
  play(*state, "0k4s", TRIALS, NULL);
  expect_timer(*state, STOP);
}

static void windows_open_and_close_inside_the_timer(void **state) {
  Timeline *t = *state;
  for (int window = 0; window < 3; window++) {
    int64_t opened = timeline_now(t);
    play(t, "k4s", 1, NULL);
    play(t, "0k4s", TRIALS, NULL);
    play(t, "0k", 1, NULL);
    timeline_end_window(t, opened);
    timeline_host(t, 20 * MS);
  }
  assert_int_equal(number_at(expect_timer(t, STOP), "count"), 3 * TRIALS);
}

static void a_context_manager_that_loses_its_start_is_not_turned_round(void **state) {
  uint32_t stacks[] = {NATIVE_STACK(*state, NOW, {"enter", 3, NULL}, {"main", START, NULL}),
                       NATIVE_STACK(*state, NOW, {"leave", 5, NULL}, {"main", START, NULL})};
  play(*state, "ksxh1k", 1, stacks);
  play(*state, "0h1k", TRIALS, stacks);
  expect_silence_of(*state, RULE);
}

static void reads_without_a_stack_inside_each_step_change_nothing(void **state) {
  play_loop(*state, "0xk4s", NULL);
  assert_int_equal(number_at(expect_timer(*state, STOP), "count"), TRIALS);
}

static void a_timer_that_starts_at_the_end_of_a_loop_is_not_turned_round(void **state) {
  play(*state, "sk", 1, NULL);
  play(*state, "4h0k", TRIALS, NULL);
  expect_silence_of(*state, RULE);
}

static void a_librarys_timer_around_the_users_work_is_the_users(void **state) {
  uint32_t stacks[] = {timeline_python_stack(*state, STOP, PACKAGES "warp/utils.py", "__enter__"),
                       timeline_python_stack(*state, STOP, PACKAGES "warp/utils.py", "__exit__")};
  play_loop(*state, "0k1", stacks);
  expect_finding(*state, RULE, "no-sync", STOP, 0);
}

static void so_is_a_stopwatch_that_the_user_starts_and_stops(void **state) {
  uint32_t stacks[] = {timeline_python_stack(*state, START, PACKAGES "codetiming/_timer.py", "start"),
                       timeline_python_stack(*state, STOP, PACKAGES "codetiming/_timer.py", "stop")};
  play_loop(*state, "0k1", stacks);
  expect_finding(*state, RULE, "no-sync", STOP, 0);
}

static void without_stacks_timers_are_not_checked(void **state) {
  play_loop(*state, "0k1", NULL);
  timeline_sql(*state, "INSERT INTO loss_log VALUES ('python-stacks', 1, 'this Python is unknown')");
  assert_non_null(report_entry(timeline_report(*state), "not_checked", RULE));
}

static void a_timer_is_one_whatever_its_function_is_called(void **state) {
  uint32_t stacks[] = {NATIVE_STACK(*state, NOW, {"time_log_softmax()", START, NULL}, {"main", 3, NULL}),
                       NATIVE_STACK(*state, NOW, {"time_log_softmax()", STOP, NULL}, {"main", 3, NULL})};
  play_loop(*state, "0pk1", stacks);
  expect_finding(*state, RULE, "no-sync", STOP, 0);
}

WITH_TIMELINE(a_clock_around_a_pair_of_events_times_the_launches_on_purpose) {
  for (int trial = 0; trial < TRIALS; trial++) {
    play(t, "0", 1, NULL);
    CALL(t, .kind = KIND_EVENT_RECORD, .line = 48, .object = 1);
    play(t, "kk", 1, NULL);
    CALL(t, .kind = KIND_EVENT_RECORD, .line = 49, .object = 2);
    play(t, "4s", 1, NULL);
  }
  expect_silence_of(t, RULE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(says_what_was_measured_and_what_the_work_took),
      TIMELINE_TEST(finds_these_loops),
      TIMELINE_TEST(is_silent_on_these_loops),
      TIMELINE_TEST(finds_a_timer_that_runs_once),
      TIMELINE_TEST(a_start_after_an_unfinished_warm_up_is_no_stop),
      TIMELINE_TEST(a_timer_that_also_notes_the_launch_time_is_fine),
      TIMELINE_TEST(a_helper_is_blamed_on_its_caller),
      TIMELINE_TEST(a_scoped_timer_is_blamed_on_its_declaration),
      TIMELINE_TEST(timeit_is_blamed_on_its_caller),
      TIMELINE_TEST(a_log_helper_is_no_timer),
      TIMELINE_TEST(a_progress_bar_is_no_timer),
      TIMELINE_TEST(a_native_library_is_no_timer),
      TIMELINE_TEST(finds_a_timer_that_runs_once_in_jax),
      TIMELINE_TEST(a_loop_that_runs_again_loses_its_first_start_each_time),
      TIMELINE_TEST(a_threads_first_call_is_inside_the_timer),
      TIMELINE_TEST(windows_open_and_close_inside_the_timer),
      TIMELINE_TEST(a_context_manager_that_loses_its_start_is_not_turned_round),
      TIMELINE_TEST(reads_without_a_stack_inside_each_step_change_nothing),
      TIMELINE_TEST(a_timer_that_starts_at_the_end_of_a_loop_is_not_turned_round),
      TIMELINE_TEST(a_librarys_timer_around_the_users_work_is_the_users),
      TIMELINE_TEST(so_is_a_stopwatch_that_the_user_starts_and_stops),
      TIMELINE_TEST(without_stacks_timers_are_not_checked),
      TIMELINE_TEST(a_timer_is_one_whatever_its_function_is_called),
      TIMELINE_TEST(a_clock_around_a_pair_of_events_times_the_launches_on_purpose),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
