#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

enum { STEPS = 30 };

WITH_TIMELINE(three_faults_are_each_found_and_no_time_is_claimed_twice) {
  scene_syncing_phase(t, STEPS);
  for (int step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_COPY, .line = 20, .flags = COPY_FLAGS(DEVICE, PAGEABLE), .bytes = 50000000,
         .gpu = 10 * MS);
    timeline_launch(t, 21, 0, 3 * MS);
  }
  for (int i = 0; i < 10000; i++) CALL(t, .kind = KIND_LAUNCH, .line = 30, .cost = 11 * US, .gpu = US);
  json_t *report = timeline_report(t), *findings = field(report, "findings");
  static const char *const RANKED[] = {"pageable-copy", "hidden-sync", "launch-bound"};
  assert_int_equal(json_array_size(findings), COUNT_OF(RANKED));
  for (size_t i = 0; i < COUNT_OF(RANKED); i++)
    assert_string_equal(field_text(json_array_get(findings, i), "rule"), RANKED[i]);
  assert_float_equal(field_number(report, "recoverable_s"), 0.27 + 0.15 + 0.1, 0.02);
  assert_float_equal(accounted(report, NULL), field_number(report, "wall_s"), 1e-6);
  assert_false(field_true(report, "gpu_bound"));
}

WITH_TIMELINE(a_gpu_bound_run_names_its_costliest_work) {
  for (int step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_LAUNCH, .line = 7, .kernel = "small()", .gpu = MS);
    CALL(t, .kind = KIND_LAUNCH, .line = 8, .kernel = "large()", .mangled = "_Z5largev", .gpu = 4 * MS,
         .blocks = 1 + step % 2);
  }
  json_t *report = timeline_report(t), *top = json_array_get(field(report, "top_gpu_work"), 0);
  assert_true(field_true(report, "gpu_bound"));
  assert_string_equal(field_text(top, "mangled_name"), "_Z5largev");
  assert_int_equal(field_int(top, "count"), STEPS);
  assert_int_equal(field_int(field(top, "location"), "line"), 8);
}

WITH_TIMELINE(a_collective_is_not_useful_work) {
  for (int step = 0; step < STEPS; step++) {
    timeline_launch(t, 10, 0, 2 * MS);
    CALL(t, .kind = KIND_LAUNCH, .line = 11,
         .kernel = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)",
         .gpu = 8 * MS);
  }
  json_t *report = timeline_report(t);
  assert_float_equal(field_number(report, "gpu_busy_s"), STEPS * 0.002, 1e-6);
  assert_float_equal(accounted(report, "peer-wait"), STEPS * 0.008, 1e-6);
  assert_int_equal(field_count(report, "top_gpu_work"), 1);
  assert_false(field_true(report, "gpu_bound"));
}

WITH_TIMELINE(each_device_has_its_own_streams_and_capacity) {
  uint32_t second = timeline_stream_on(t, "legacy", 1);
  for (int step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_LAUNCH, .line = 10, .gpu = 4 * MS, .blocks = 50000);
    CALL(t, .kind = KIND_LAUNCH, .line = 11, .gpu = 3 * MS, .blocks = 50000, .stream = second);
  }
  json_t *report = timeline_report(t), *replay = field(report, "replay");
  assert_float_equal(field_number(json_array_get(field(report, "devices"), 1), "busy_s"), STEPS * 0.003,
                     1e-6);
  assert_float_equal(field_number(report, "gpu_busy_s"), STEPS * 0.004, 1e-4);
  assert_float_equal(field_number(replay, "replayed_s"), field_number(replay, "recorded_s"), 1e-6);
}

WITH_TIMELINE(what_the_trace_lacks_is_listed) {
  CALL(t, .kind = KIND_ALLOC_MANAGED, .line = 5, .address = 1 << 20, .bytes = 4096);
  for (int step = 0; step < STEPS; step++)
    CALL(t, .kind = KIND_LAUNCH, .line = 10, .gpu = MS, .untimed = true);
  CALL(t, .kind = KIND_COPY, .line = 11, .flags = COPY_FLAGS(PINNED, DEVICE), .bytes = 4, .untimed = true);
  timeline_sql(t, "INSERT INTO loss_log VALUES ('calls', 2, 'disk full'), ('calls', 3, 'disk full')");
  json_t *report = timeline_report(t);
  assert_int_equal(field_int(json_array_get(field(report, "losses"), 0), "count"), 5);
  assert_null(field(report, "gpu_busy_s"));
  assert_non_null(report_entry(report, "not_checked", "gpu-idle"));
  assert_non_null(report_entry(report, "not_checked", "missing-sync"));
  assert_non_null(report_entry(report, "not_checked", "managed-memory"));
  assert_non_null(report_entry(report, "not_checked", "pinned-memory-reads"));
}

WITH_TIMELINE(an_empty_trace_has_no_time) {
  json_t *report = timeline_report(t);
  assert_float_equal(field_number(report, "wall_s"), 0, 0);
  assert_false(field_true(report, "gpu_bound"));
}

WITH_TIMELINE(the_run_ends_before_libraries_clean_up_at_exit) {
  scene_healthy_phase(t, STEPS);
  double end = to_seconds(timeline_now(t));
  timeline_host(t, SECOND);
  CALL(t, .kind = KIND_MODULE_UNLOAD);
  CALL(t, .kind = KIND_CONTEXT_DESTROY);
  assert_float_equal(field_number(timeline_report(t), "wall_s"), end, 1e-6);
}

WITH_TIMELINE(pinned_memory_is_a_blind_spot_only_where_the_host_runs_on) {
  CALL(t, .kind = KIND_COPY, .line = 5, .flags = COPY_FLAGS(PINNED, DEVICE), .bytes = 4, .gpu = US);
  timeline_sync(t, 5, LEGACY_STREAM);
  assert_int_equal(field_count(timeline_report(t), "not_checked"), 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(three_faults_are_each_found_and_no_time_is_claimed_twice),
      TIMELINE_TEST(a_gpu_bound_run_names_its_costliest_work),
      TIMELINE_TEST(a_collective_is_not_useful_work),
      TIMELINE_TEST(each_device_has_its_own_streams_and_capacity),
      TIMELINE_TEST(what_the_trace_lacks_is_listed),
      TIMELINE_TEST(an_empty_trace_has_no_time),
      TIMELINE_TEST(the_run_ends_before_libraries_clean_up_at_exit),
      TIMELINE_TEST(pinned_memory_is_a_blind_spot_only_where_the_host_runs_on),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
