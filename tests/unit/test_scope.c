// Reports on a part of a run: --from and --to, NVTX ranges, and the windows in which recording was on.
#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

enum { STEPS = 30 };

static void end_range(Timeline *t, int64_t start) {
  timeline_sql(t,
               "INSERT OR IGNORE INTO range_names VALUES (1, NULL, 'step'); INSERT INTO range_log VALUES (1, "
               "1, %lld, %lld, 0)",
               TIMELINE_ORIGIN + start, timeline_now(t) - start);
}

// Four streams that take turns: 160 ms in place of 40.
static void enqueue_with_barriers(Timeline *t, const uint32_t streams[4]) {
  for (int i = 0; i < 8; i++) {
    timeline_launch(t, 10, streams[i % 4], 20 * MS);
    CALL(t, .kind = KIND_MEMSET, .line = 11, .bytes = 4, .gpu = US);
  }
}

#define FOUR_STREAMS(t)                                                                             \
  {                                                                                                 \
    timeline_stream(t, "blocking"), timeline_stream(t, "blocking"), timeline_stream(t, "blocking"), \
        timeline_stream(t, "blocking")                                                              \
  }

WITH_TIMELINE(from_and_to_select_a_part) {
  scene_syncing_phase(t, STEPS);
  double middle = to_seconds(timeline_now(t));
  scene_healthy_phase(t, STEPS);
  json_t *report = timeline_report_with(t, (AnalysisOptions){.to_s = middle});
  assert_non_null(report_entry(report, "findings", "hidden-sync"));
  assert_float_equal(field_number(report, "wall_s"), middle, 1e-6);
  report = timeline_report_with(t, (AnalysisOptions){.from_s = middle, .parallel = true});
  assert_int_equal(field_count(report, "findings"), 0);
  assert_float_equal(field_number(report, "gpu_busy_s"), STEPS * 0.006, 1e-4);
  assert_null(timeline_report_with(t, (AnalysisOptions){.from_s = 60}));
}

WITH_TIMELINE(a_range_is_named_only_if_it_is_the_users_and_holds_most_of_the_time) {
  int64_t middles[8];
  for (size_t i = 0; i < COUNT_OF(middles); i++) {
    middles[i] = timeline_now(t) + 50 * MS;
    timeline_host(t, 100 * MS);
    timeline_launch(t, 10, 0, MS);
  }
  timeline_sql(t,
               "INSERT INTO range_names VALUES (1, 'TSL', 'inside XLA'), (2, NULL, 'brief');"
               "INSERT INTO range_log VALUES (1, 1, %lld, %lld, 0)",
               TIMELINE_ORIGIN, timeline_now(t));
  for (size_t i = 0; i < COUNT_OF(middles); i++)
    timeline_sql(t, "INSERT INTO range_log VALUES (2, 1, %lld, %lld, 1)",
                 TIMELINE_ORIGIN + middles[i] - 5 * MS, 10 * MS);
  assert_true(
      json_is_null(json_object_get(report_entry(timeline_report(t), "findings", "gpu-idle"), "range")));
}

WITH_TIMELINE(a_finding_has_its_innermost_range_and_a_range_selects) {
  scene_syncing_phase(t, STEPS);
  int64_t middle = timeline_now(t);
  scene_healthy_phase(t, STEPS);
  timeline_sql(
      t,
      "INSERT INTO range_names VALUES (1, NULL, 'all'), (2, NULL, 'train'), (3, NULL, 'test');"
      "INSERT INTO range_log VALUES (1, 1, %lld, %lld, 0), (2, 1, %lld, %lld, 1), (3, 1, %lld, %lld, 1)",
      TIMELINE_ORIGIN, timeline_now(t), TIMELINE_ORIGIN, middle, TIMELINE_ORIGIN + middle,
      timeline_now(t) - middle);
  assert_string_equal(field_text(report_entry(timeline_report(t), "findings", "hidden-sync"), "range"),
                      "train");
  assert_int_equal(field_count(timeline_report_with(t, (AnalysisOptions){.range = "test"}), "findings"), 0);
  assert_null(timeline_report_with(t, (AnalysisOptions){.range = "no such range"}));
}

WITH_TIMELINE(pauses_in_recording_are_not_idle_time) {
  for (int window = 0; window < 8; window++) {
    int64_t start = timeline_now(t);
    scene_healthy_phase(t, STEPS);
    timeline_end_window(t, start);
    timeline_host(t, SECOND);
  }
  expect_quiet(t);
  assert_float_equal(field_number(timeline_report(t), "wall_s"), 8 * STEPS * 0.006, 0.001);
}

WITH_TIMELINE(work_cannot_overlap_a_pause) {
  for (int window = 0; window < 3; window++) {
    int64_t start = timeline_now(t);
    for (int step = 0; step < 6; step++) {
      timeline_launch(t, 10, 0, 40 * MS);
      timeline_sync(t, 11, 0);
    }
    timeline_host(t, US);
    timeline_end_window(t, start);
    timeline_host(t, 160 * MS);
  }
  expect_quiet(t);
  assert_true(field_true(timeline_report(t), "gpu_bound"));
}

WITH_TIMELINE(a_fault_in_each_window_is_worth_what_the_windows_lose) {
  for (int window = 0; window < 3; window++) {
    int64_t start = timeline_now(t);
    scene_syncing_phase(t, STEPS);
    timeline_end_window(t, start);
    timeline_host(t, 50 * MS);
  }
  expect_finding(t, "hidden-sync", "explicit-sync", 11, 5 * MS * 3 * (STEPS - 1));
}

WITH_TIMELINE(a_window_includes_its_work_that_runs_after_it) {
  const uint32_t streams[] = FOUR_STREAMS(t);
  for (int window = 0; window < 5; window++) {
    int64_t start = timeline_now(t);
    enqueue_with_barriers(t, streams);
    timeline_end_window(t, start);
    timeline_host(t, 200 * MS);
  }
  expect_finding(t, "default-stream", "barrier", 11, 600 * MS);
  assert_float_equal(field_number(timeline_report(t), "gpu_busy_s"), 0.8, 0.01);
}

WITH_TIMELINE(a_range_includes_its_work_that_runs_after_it) {
  const uint32_t streams[] = FOUR_STREAMS(t);
  for (int step = 0; step < 5; step++) {
    int64_t start = timeline_now(t);
    enqueue_with_barriers(t, streams);
    end_range(t, start);
    timeline_sync(t, 12, 0);
    timeline_launch(t, 13, 0, 50 * MS);
    timeline_sync(t, 14, 0);
  }
  json_t *report = timeline_report_with(t, (AnalysisOptions){.range = "step"});
  assert_float_equal(field_number(report, "wall_s"), 0.8, 0.01);
  assert_float_equal(field_number(report_entry(report, "findings", "default-stream"), "recoverable_s"), 0.6,
                     0.03);
}

WITH_TIMELINE(a_part_includes_work_that_was_launched_before_it) {
  const uint32_t streams[] = FOUR_STREAMS(t);
  for (int step = 0; step < 5; step++) enqueue_with_barriers(t, streams);
  timeline_sync(t, 12, 0);
  json_t *report = timeline_report_with(t, (AnalysisOptions){.from_s = 0.32, .to_s = 0.64});
  assert_float_equal(field_number(report_entry(report, "findings", "default-stream"), "recoverable_s"), 0.24,
                     0.03);
  report = timeline_report_with(t, (AnalysisOptions){.to_s = 0.1});
  assert_true(field_number(report_entry(report, "findings", "default-stream"), "recoverable_s") <= 0.1);
}

WITH_TIMELINE(work_from_before_a_window_is_not_idle_time) {
  CALL(t, .kind = KIND_ALLOC_DEVICE, .line = 5, .address = 1 << 20, .bytes = 64,
       .flags = CALL_OUTSIDE_WINDOW);
  timeline_host(t, SECOND);
  int64_t start = timeline_now(t);
  timeline_host(t, 100 * MS);
  CALL(t, .kind = KIND_COPY, .line = 49, .stream = timeline_stream(t, "non-blocking"),
       .flags = COPY_FLAGS(DEVICE, PINNED), .bytes = 64, .gpu = US);
  CALL(t, .kind = KIND_LAUNCH, .line = 50, .gpu = 6 * MS, .delay = 200 * MS);
  scene_healthy_phase(t, STEPS);
  timeline_end_window(t, start);
  json_t *report = timeline_report(t);
  assert_float_equal(field_number(report, "wall_s"), 0.2 + (STEPS + 1) * 0.006, 0.001);
  assert_float_equal(field_number(report, "gpu_busy_s"), field_number(report, "wall_s"), 0.001);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(from_and_to_select_a_part),
      TIMELINE_TEST(a_range_is_named_only_if_it_is_the_users_and_holds_most_of_the_time),
      TIMELINE_TEST(a_finding_has_its_innermost_range_and_a_range_selects),
      TIMELINE_TEST(pauses_in_recording_are_not_idle_time),
      TIMELINE_TEST(work_cannot_overlap_a_pause),
      TIMELINE_TEST(a_fault_in_each_window_is_worth_what_the_windows_lose),
      TIMELINE_TEST(a_window_includes_its_work_that_runs_after_it),
      TIMELINE_TEST(a_range_includes_its_work_that_runs_after_it),
      TIMELINE_TEST(a_part_includes_work_that_was_launched_before_it),
      TIMELINE_TEST(work_from_before_a_window_is_not_idle_time),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
