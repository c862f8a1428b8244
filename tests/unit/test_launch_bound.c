#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

enum { FRAMES = 10, TICKS = 1000, LINE = 29 };

static void frames_of(Timeline *t, CallSpec tick, int64_t gap) {
  tick.line = LINE;
  for (int frame = 0; frame < FRAMES; frame++) {
    for (int i = 0; i < TICKS; i++) {
      timeline_host(t, gap);
      timeline_call(t, tick);
    }
    timeline_sync(t, LINE + 1, 0);
  }
}

WITH_TIMELINE(a_graph_saves_what_the_launches_take_beyond_the_kernels) {
  frames_of(t, (CallSpec){.kind = KIND_LAUNCH, .cost = 4 * US, .gpu = 2 * US}, 8 * US);
  expect_finding(t, "launch-bound", "small-kernels", LINE, FRAMES * TICKS * 10 * US);
  assert_int_equal(field_count(timeline_report(t), "findings"), 1);
}

WITH_TIMELINE(small_copies_are_told_apart) {
  frames_of(
      t,
      (CallSpec){
          .kind = KIND_COPY, .flags = COPY_FLAGS(DEVICE, PINNED), .bytes = 64, .cost = 8 * US, .gpu = US},
      0);
  expect_finding(t, "launch-bound", "small-copies", LINE, FRAMES * TICKS * 7 * US);
}

WITH_TIMELINE(kernels_longer_than_their_launches_are_healthy) {
  frames_of(t, (CallSpec){.kind = KIND_LAUNCH, .cost = 4 * US, .gpu = 15 * US}, 8 * US);
  expect_quiet(t);
}

WITH_TIMELINE(what_tracing_adds_is_not_blamed_on_the_program) {
  timeline_sql(
      t, "INSERT INTO meta VALUES ('hook_cost_ns', 7000); INSERT INTO gpu_sources VALUES (0, 'cupti', NULL)");
  frames_of(t, (CallSpec){.kind = KIND_LAUNCH, .cost = 5 * US, .gpu = 4 * US}, 7 * US);
  expect_quiet(t);
}

WITH_TIMELINE(light_mode_cannot_tell) {
  timeline_light_mode(t);
  frames_of(t, (CallSpec){.kind = KIND_LAUNCH, .cost = 4 * US, .gpu = 2 * US}, 8 * US);
  expect_quiet(t);
  assert_non_null(report_entry(timeline_report(t), "not_checked", "launch-bound"));
}

WITH_TIMELINE(a_graph_can_be_too_small_as_well) {
  frames_of(t, (CallSpec){.kind = KIND_GRAPH_LAUNCH, .cost = 10 * US, .gpu = 5 * US}, 20 * US);
  expect_finding(t, "launch-bound", "small-graphs", LINE, FRAMES * TICKS * 25 * US);
}

WITH_TIMELINE(the_callbacks_that_jax_adds_go_with_its_launches) {
  for (int i = 0; i < 2 * TICKS; i++) {
    timeline_host(t, 100 * US);
    scene_jax_launch(t, LINE, 2 * US);
  }
  timeline_sync(t, LINE + 1, 0);
  expect_finding(t, "launch-bound", "small-kernels", LINE, 2 * TICKS * 100 * US);
  assert_int_equal(field_count(timeline_report(t), "findings"), 1);
}

WITH_TIMELINE(steps_before_a_capture_are_a_warm_up) {
  frames_of(t, (CallSpec){.kind = KIND_LAUNCH, .cost = 4 * US, .gpu = 2 * US}, 8 * US);
  timeline_sql(t, "INSERT INTO graph_contents (id, node_count) VALUES (1, %d)", TICKS);
  for (int frame = 0; frame < 20 * FRAMES; frame++)
    CALL(t, .kind = KIND_GRAPH_LAUNCH, .line = LINE + 2, .object = 1, .detail = 1, .gpu = 2 * MS);
  timeline_sync(t, LINE + 3, 0);
  expect_quiet(t);
}

WITH_TIMELINE(brief_host_work_in_compiled_code_is_no_part_of_a_launch) {
  frames_of(t, (CallSpec){.kind = KIND_LAUNCH, .cost = 4 * US, .gpu = 20 * US}, 120 * US);
  expect_finding(t, "gpu-idle", "host-work", LINE, FRAMES * TICKS * 103 * US);
  assert_int_equal(field_count(timeline_report(t), "findings"), 1);
}

WITH_TIMELINE(in_python_it_is) {
  uint32_t stack = timeline_python_stack(t, LINE, NULL, NULL);
  frames_of(t, (CallSpec){.kind = KIND_LAUNCH, .stack = stack, .cost = 4 * US, .gpu = 20 * US}, 120 * US);
  expect_finding(t, "launch-bound", "small-kernels", LINE, FRAMES * TICKS * 103 * US);
}

WITH_TIMELINE(triton_is_advised_in_pytorchs_terms) {
  uint32_t stack = timeline_python_stack(t, LINE, PACKAGES "triton/runtime/jit.py", "run");
  frames_of(t, (CallSpec){.kind = KIND_LAUNCH, .stack = stack, .cost = 4 * US, .gpu = 2 * US}, 8 * US);
  expect_text(report_entry(timeline_report(t), "findings", "launch-bound"), "fix", "torch.cuda.graph");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(a_graph_saves_what_the_launches_take_beyond_the_kernels),
      TIMELINE_TEST(small_copies_are_told_apart),
      TIMELINE_TEST(kernels_longer_than_their_launches_are_healthy),
      TIMELINE_TEST(what_tracing_adds_is_not_blamed_on_the_program),
      TIMELINE_TEST(light_mode_cannot_tell),
      TIMELINE_TEST(a_graph_can_be_too_small_as_well),
      TIMELINE_TEST(the_callbacks_that_jax_adds_go_with_its_launches),
      TIMELINE_TEST(steps_before_a_capture_are_a_warm_up),
      TIMELINE_TEST(brief_host_work_in_compiled_code_is_no_part_of_a_launch),
      TIMELINE_TEST(in_python_it_is),
      TIMELINE_TEST(triton_is_advised_in_pytorchs_terms),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
