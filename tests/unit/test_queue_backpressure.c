#include "analyzer/util/fields.h"
#include "tests/unit/support/timeline.h"
#include "tests/unit/support/unit.h"

enum { LAUNCHES = 2500, LINE = 30 };

static void launch_graphs(Timeline *t, uint32_t window) {
  for (uint32_t i = 1; i <= LAUNCHES; i++) {
    CALL(t, .kind = KIND_GRAPH_LAUNCH, .line = LINE, .object = 1, .gpu = 180 * US,
         .cost = i == 500 ? 50 * MS : 0);
    if (!window || i % window) continue;
    CALL(t, .kind = KIND_EVENT_RECORD, .line = LINE + 1, .object = 1 + i / window % 2);
    CALL(t, .kind = KIND_EVENT_SYNC, .line = LINE + 2, .object = 2 - i / window % 2);
  }
  timeline_sync(t, 40, 0);
}

WITH_TIMELINE(launches_turn_slow_while_the_gpu_keeps_its_pace) {
  launch_graphs(t, 0);
  json_t *finding = expect_finding(t, "queue-backpressure", "graph-launches", LINE, 0);
  json_t *evidence = field(finding, "evidence");
  assert_in_range(field_int(evidence, "launches_before_full"), 1024, 1400);
  assert_float_equal(field_number(evidence, "launch_before_s"), 3e-6, 1e-7);
  assert_float_equal(field_number(evidence, "launch_after_s"), 181e-6, 1e-6);
  assert_float_equal(field_number(evidence, "gpu_time_before_s"), field_number(evidence, "gpu_time_after_s"),
                     1e-9);
  assert_string_equal(field_text(field(finding, "picture"), "kind"), "series");
}

WITH_TIMELINE(a_later_part_is_compared_with_the_launches_before_the_queue_filled) {
  launch_graphs(t, 0);
  json_t *report = timeline_report_with(t, (AnalysisOptions){.from_s = 0.15});
  json_t *evidence = field(report_entry(report, "findings", "queue-backpressure"), "evidence");
  assert_float_equal(field_number(evidence, "launch_before_s"), 3e-6, 1e-7);
  assert_true(field_number(evidence, "blocked_s") < field_number(report, "wall_s"));
}

WITH_TIMELINE(light_mode_finds_it_too) {
  timeline_light_mode(t);
  launch_graphs(t, 0);
  expect_finding(t, "queue-backpressure", "graph-launches", LINE, 0);
}

WITH_TIMELINE(a_bounded_queue_is_healthy) {
  launch_graphs(t, 64);
  expect_quiet(t);
}

WITH_TIMELINE(now_and_then_a_slow_launch_is_no_full_queue) {
  timeline_light_mode(t);
  for (int i = 0; i < LAUNCHES; i++) {
    timeline_host(t, 100 * US);
    CALL(t, .kind = KIND_LAUNCH, .line = LINE, .gpu = 10 * US, .cost = i % 50 == 49 ? MS : 4 * US);
  }
  expect_quiet(t);
}

WITH_TIMELINE(a_queue_that_only_tracing_fills_is_a_note) {
  enum { TRACED_DEPTH = 200, GRAPHS = 600 };
  int64_t ends[GRAPHS];
  for (int i = 0; i < GRAPHS; i++) {
    int64_t wait = i < TRACED_DEPTH ? 0 : later(0, ends[i - TRACED_DEPTH] - timeline_now(t));
    ends[i] = CALL(t, .kind = KIND_GRAPH_LAUNCH, .line = LINE, .object = 1, .gpu = MS, .cost = wait + 3 * US)
                  .gpu.end;
  }
  expect_quiet(t);
  assert_non_null(report_entry(timeline_report(t), "notes", "queue-backpressure"));
}

static void launch_kernels(Timeline *t, bool timed) {
  for (int i = 0; i < LAUNCHES; i++) {
    timeline_launch(t, LINE, 0, 180 * US);
    if (timed && i % 10 == 0)
      timeline_sql(t, "INSERT INTO clock_reads VALUES (1, %lld, %u, 0, 0)",
                   (long long)(TIMELINE_ORIGIN + timeline_now(t)), timeline_stack(t, LINE + 1));
  }
  timeline_sync(t, 40, 0);
}

WITH_TIMELINE(kernels_that_nobody_times_are_only_noted) {
  launch_kernels(t, false);
  expect_quiet(t);
  assert_non_null(report_entry(timeline_report(t), "notes", "queue-backpressure"));
}

WITH_TIMELINE(a_timer_sees_the_launches_turn_slow) {
  launch_kernels(t, true);
  expect_finding(t, "queue-backpressure", "kernel-launches", LINE, 0);
}

WITH_TIMELINE(another_thread_is_held_up_with_them) {
  for (int i = 0; i < LAUNCHES; i++) {
    Made launch = timeline_launch(t, LINE, 0, 400 * US);
    if (i % 10) continue;
    timeline_thread(t, 2);
    timeline_host(t, later(0, launch.host.start - timeline_now(t)));
    CALL(t, .kind = KIND_EVENT_CREATE, .line = 50, .cost = length_of(launch.host) + US);
    timeline_thread(t, MAIN_THREAD);
  }
  expect_finding(t, "queue-backpressure", "kernel-launches", LINE, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(launches_turn_slow_while_the_gpu_keeps_its_pace),
      TIMELINE_TEST(a_later_part_is_compared_with_the_launches_before_the_queue_filled),
      TIMELINE_TEST(light_mode_finds_it_too),
      TIMELINE_TEST(a_bounded_queue_is_healthy),
      TIMELINE_TEST(now_and_then_a_slow_launch_is_no_full_queue),
      TIMELINE_TEST(a_queue_that_only_tracing_fills_is_a_note),
      TIMELINE_TEST(kernels_that_nobody_times_are_only_noted),
      TIMELINE_TEST(a_timer_sees_the_launches_turn_slow),
      TIMELINE_TEST(another_thread_is_held_up_with_them),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
