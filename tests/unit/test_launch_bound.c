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

enum { STEPS = 40, KERNELS = 50 };

static void small_kernels(Timeline *t, uint32_t stack, uint32_t blocks) {
  for (int i = 0; i < KERNELS; i++) {
    timeline_host(t, 20 * US);
    CALL(t, .kind = KIND_LAUNCH, .stack = stack, .gpu = 2 * US, .blocks = blocks);
  }
}

// Each step is small kernels under one line, and then the other call.
static json_t *steps_with(Timeline *t, const char *file, CallSpec other, uint32_t growth) {
  uint32_t stack = PYTHON_STACK(t, {file, 7}, {APP, LINE});
  for (uint32_t step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_MEMSET, .line = 1, .gpu = US);
    small_kernels(t, stack, 1 + growth * step);
    timeline_call(t, other);
  }
  return expect_finding(t, "launch-bound", "small-kernels", LINE, STEPS * KERNELS * 20 * US);
}

static CallSpec readback_at(uint32_t stack) {
  return (CallSpec){.kind = KIND_COPY,
                    .stack = stack,
                    .bytes = 4,
                    .gpu = US,
                    .flags = COPY_FLAGS(PAGEABLE, DEVICE) | CALL_SYNCHRONOUS};
}

#define TORCH PACKAGES "torch/functional.py"
#define SOLVER PACKAGES "solver/cg.py"

WITH_TIMELINE(a_readback_on_a_line_of_its_own_leaves_the_rest_to_a_graph) {
  expect_text(steps_with(t, TORCH, readback_at(PYTHON_STACK(t, {APP, LINE + 1})), 0), "fix",
              "torch.cuda.graph");
}

WITH_TIMELINE(a_readback_inside_a_package_leaves_no_fix) {
  json_t *finding = steps_with(t, SOLVER, readback_at(PYTHON_STACK(t, {SOLVER, 9}, {APP, LINE})), 0);
  expect_text(finding, "summary", "cannot capture this, because it reads a result back at solver/cg.py:9.");
  assert_string_equal(field_text(finding, "fix_in"), "nowhere");
  assert_float_equal(number_at(timeline_report(t), "recoverable_s"), 0, 0);
}

WITH_TIMELINE(an_allocation_prevents_a_graph) {
  CallSpec allocates = {.kind = KIND_ALLOC_DEVICE, .stack = PYTHON_STACK(t, {TORCH, 9}, {APP, LINE})};
  expect_text(steps_with(t, TORCH, allocates, 0), "summary", "it allocates or frees memory at app.py:29.");
}

WITH_TIMELINE(changing_shapes_prevent_a_graph) {
  json_t *finding = steps_with(t, TORCH, readback_at(PYTHON_STACK(t, {APP, LINE + 1})), 1);
  expect_text(finding, "summary", "change from step to step");
  expect_text(finding, "fix", "pad the inputs");
}

WITH_TIMELINE(the_saving_is_that_of_what_the_remedy_reaches) {
  const char *generate = PACKAGES "transformers/generation/utils.py";
  uint32_t model = PYTHON_STACK(t, TORCH_MODULE, {generate, 7}, {APP, LINE}),
           sampling = PYTHON_STACK(t, {generate, 8}, {APP, LINE});
  for (uint32_t step = 0; step < STEPS; step++) {
    small_kernels(t, model, 1 + step);
    small_kernels(t, sampling, 1);
  }
  expect_text(expect_finding(t, "launch-bound", "small-kernels", LINE, STEPS * KERNELS * 21 * US), "fix",
              "cache_implementation");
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
      TIMELINE_TEST(a_readback_on_a_line_of_its_own_leaves_the_rest_to_a_graph),
      TIMELINE_TEST(a_readback_inside_a_package_leaves_no_fix),
      TIMELINE_TEST(an_allocation_prevents_a_graph),
      TIMELINE_TEST(changing_shapes_prevent_a_graph),
      TIMELINE_TEST(the_saving_is_that_of_what_the_remedy_reaches),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
