#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

static void launch(Timeline *t, uint32_t stack, int64_t gpu) {
  CALL(t, .kind = KIND_LAUNCH, .stack = stack, .gpu = gpu);
}

static void read_back(Timeline *t, int line) {
  CALL(t, .kind = KIND_COPY, .line = line, .bytes = 4, .gpu = US,
       .flags = COPY_FLAGS(PAGEABLE, DEVICE) | CALL_SYNCHRONOUS);
}

static void upload(Timeline *t, int line) {
  CALL(t, .kind = KIND_COPY, .line = line, .bytes = 1 << 20, .gpu = 20 * US,
       .flags = COPY_FLAGS(DEVICE, PINNED));
}

// Two kernels of 1 ms, at the line and the next.
static void step_at(Timeline *t, int line) {
  timeline_launch(t, line, 0, MS);
  timeline_launch(t, line + 1, 0, MS);
}

static json_t *expect_loop(Timeline *t, size_t place, int steps, int line) {
  json_t *loop = json_array_get(field(timeline_report(t), "loops"), place);
  assert_int_equal(field_int(loop, "steps") + field_int(loop, "warm_up_steps"), steps);
  assert_int_equal(field_int(field(loop, "location"), "line"), line);
  return loop;
}

WITH_TIMELINE(a_step_lasts_until_its_gpu_work_is_done) {
  for (int step = 0; step < 50; step++) step_at(t, 10);
  timeline_sync(t, 20, 0);
  json_t *loop = expect_loop(t, 0, 50, 10);
  assert_ptr_equal(loop, field(timeline_report(t), "loop"));
  assert_float_equal(number_at(loop, "step_s"), 0.002, 1e-5);
  assert_float_equal(number_at(loop, "median_step_s"), 0.002, 1e-5);
  assert_float_equal(accounted(loop, NULL), 50 * number_at(loop, "step_s"), 1e-6);
}

WITH_TIMELINE(a_program_without_a_loop_has_none) {
  step_at(t, 10);
  timeline_launch(t, 12, 0, SECOND);
  assert_null(field(timeline_report(t), "loop"));
  assert_true(field_true(timeline_report(t), "gpu_bound"));
}

WITH_TIMELINE(what_every_tenth_step_does_is_no_loop_around_them) {
  for (int step = 0; step < 100; step++) {
    step_at(t, 10);
    if (step % 10 == 0) read_back(t, 13);
  }
  expect_loop(t, 0, 100, 10);
}

WITH_TIMELINE(a_loop_over_layers_lies_inside_the_step) {
  for (int step = 0; step < 20; step++) {
    upload(t, 9);
    for (int layer = 0; layer < 6 + step % 3; layer++) step_at(t, 10);
  }
  expect_loop(t, 0, 20, 9);
  assert_non_null(field(expect_loop(t, 1, 139, 10), "inside"));
}

WITH_TIMELINE(a_few_epochs_are_not_the_steps) {
  for (int epoch = 0; epoch < 3; epoch++) {
    CALL(t, .kind = KIND_MEMSET, .line = 8, .gpu = US);
    for (int step = 0; step < 30; step++) {
      upload(t, 9);
      step_at(t, 10);
    }
  }
  expect_loop(t, 0, 90, 9);
}

WITH_TIMELINE(loops_in_turn_are_each_listed) {
  for (int step = 0; step < 40; step++) step_at(t, 10);
  for (int step = 0; step < 25; step++) step_at(t, 20);
  expect_loop(t, 0, 40, 10);
  assert_null(field(expect_loop(t, 1, 25, 20), "inside"));
}

WITH_TIMELINE(a_warm_up_from_another_line_is_the_same_loop) {
  for (int caller = 30; caller <= 31; caller++) {
    uint32_t first = NATIVE_STACK(t, {"train()", 10, NULL}, {"main", caller, NULL}),
             second = NATIVE_STACK(t, {"train()", 11, NULL}, {"main", caller, NULL});
    for (int step = 0; step < (caller == 30 ? 10 : 30); step++) {
      CALL(t, .kind = KIND_LAUNCH, .stack = first, .gpu = MS, .cost = caller == 30 && !step ? SECOND : 0);
      launch(t, second, MS);
    }
  }
  json_t *loop = expect_loop(t, 0, 40, 10);
  assert_int_equal(field_int(loop, "warm_up_steps"), 1);
  assert_float_equal(number_at(loop, "step_s"), 0.002, 1e-4);
}

WITH_TIMELINE(a_thread_for_each_request_makes_a_step_of_each) {
  CALL(t, .kind = KIND_INIT, .line = 1);
  for (uint32_t request = 0; request < 24; request++) {
    timeline_thread(t, 2 + request);
    step_at(t, 10);
    read_back(t, 12);
  }
  expect_loop(t, 0, 24, 10);
}

WITH_TIMELINE(a_loop_that_sets_up_is_a_one_off) {
  for (int layer = 0; layer < 100; layer++) {
    timeline_host(t, 10 * MS);
    upload(t, 5);
  }
  for (int step = 0; step < 20; step++) step_at(t, 10);
  expect_loop(t, 0, 20, 10);
  assert_int_equal(field_count(timeline_report(t), "loops"), 1);
}

WITH_TIMELINE(light_mode_finds_the_steps_by_their_kernels) {
  timeline_light_mode(t);
  for (int step = 0; step < 30; step++) {
    for (int layer = 0; layer < 2; layer++) CALL(t, .kind = KIND_LAUNCH, .line = 10, .kernel = "layer");
    CALL(t, .kind = KIND_LAUNCH, .line = 10, .kernel = "update");
  }
  expect_loop(t, 0, 30, 10);
}

WITH_TIMELINE(slow_steps_are_named_with_their_cause) {
  for (int step = 1; step <= 300; step++) {
    if (step == 212) CALL(t, .kind = KIND_MODULE_LOAD, .line = 9, .cost = SECOND);
    if (step % 10 == 0) timeline_host(t, 20 * MS);
    step_at(t, 10);
    read_back(t, 12);
  }
  json_t *slow = field(expect_loop(t, 0, 300, 10), "slow_steps"), *once = json_array_get(slow, 0),
         *often = json_array_get(slow, 1);
  assert_in_range(json_integer_value(json_array_get(field(once, "steps"), 0)), 211, 212);
  assert_string_equal(field_text(once, "cause"), "slow-jit");
  assert_int_equal(field_int(field(once, "location"), "line"), 9);
  assert_int_equal(field_int(often, "every"), 10);
  assert_string_equal(field_text(often, "cause"), "gpu-idle");
}

WITH_TIMELINE(a_range_that_fills_each_step_names_the_loop) {
  timeline_sql(t, "INSERT INTO range_names VALUES (1, NULL, 'frame')");
  for (int step = 0; step < 20; step++) {
    int64_t start = timeline_now(t);
    step_at(t, 10);
    read_back(t, 12);
    timeline_sql(t, "INSERT INTO range_log VALUES (1, 1, %lld, %lld, 0)",
                 (long long)(TIMELINE_ORIGIN + start), (long long)(timeline_now(t) - start));
  }
  assert_string_equal(field_text(expect_loop(t, 0, 20, 10), "name"), "frame");
}

static double share_after(int steps) {
  Timeline *t = timeline_new();
  CALL(t, .kind = KIND_INIT, .line = 1, .cost = 3 * SECOND);
  scene_syncing_phase(t, steps);
  double share = number_at(report_entry(timeline_report(t), "findings", "hidden-sync"), "loop_share");
  assert_int_equal(field_count(timeline_report(t), "findings"), 1);
  timeline_free(t);
  return share;
}

static void ten_times_the_steps_have_the_same_share(void **state) {
  (void)state;
  assert_float_equal(share_after(30), 0.44, 0.03);
  assert_float_equal(share_after(300), 0.44, 0.03);
}

WITH_TIMELINE(a_thin_helper_stands_to_its_caller_as_a_library_does) {
  static const char *const CALLERS[] = {"advect()", "diffuse()", "project()"};
  uint32_t stacks[COUNT_OF(CALLERS)];
  for (int i = 0; i < 3; i++)
    stacks[i] = NATIVE_STACK(t, {"check()", 3, NULL}, {CALLERS[i], 20 + i, NULL}, {"main", 11 + 2 * i, NULL});
  for (int step = 0; step < 100; step++) {
    for (int i = 0; i < 3; i++) {
      timeline_launch(t, 10 + 2 * i, 0, (1 + i) * 50 * US);
      CALL(t, .kind = KIND_CONTEXT_SYNC, .stack = stacks[i]);
      timeline_host(t, 80 * US);
    }
  }
  json_t *finding = report_entry(timeline_report(t), "findings", "hidden-sync");
  assert_int_equal(field_int(field(finding, "location"), "line"), 22);
  assert_int_equal(field_int(field(finding, "library_location"), "line"), 3);
}

WITH_TIMELINE(a_rare_kernel_does_not_become_the_step_of_a_long_run) {
  for (int step = 0; step < 1000; step++) {
    if (step % 20 == 0) timeline_launch(t, 9, 0, MS);
    timeline_launch(t, 10, 0, MS);
    timeline_sync(t, 11, 0);
  }
  expect_loop(t, 0, 1000, 10);
}

WITH_TIMELINE(a_row_of_launches_and_a_sync_are_one_step) {
  for (int step = 0; step < 30; step++) {
    for (int layer = 0; layer < 60; layer++) timeline_launch(t, 10, 0, 100 * US);
    timeline_sync(t, 11, 0);
  }
  expect_loop(t, 0, 30, 10);
}

WITH_TIMELINE(steps_that_from_and_to_cut_are_left_out) {
  for (int step = 0; step < 50; step++) {
    for (int line = 10; line < 20; line++) {
      timeline_launch(t, line, 0, 10 * US);
      timeline_host(t, MS);
    }
  }
  json_t *loop = field(timeline_report_with(t, (AnalysisOptions){.from_s = 0.107, .to_s = 0.163}), "loop");
  assert_float_equal(number_at(loop, "step_s"), 0.01, 0.0005);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(a_step_lasts_until_its_gpu_work_is_done),
      TIMELINE_TEST(a_program_without_a_loop_has_none),
      TIMELINE_TEST(what_every_tenth_step_does_is_no_loop_around_them),
      TIMELINE_TEST(a_loop_over_layers_lies_inside_the_step),
      TIMELINE_TEST(a_few_epochs_are_not_the_steps),
      TIMELINE_TEST(loops_in_turn_are_each_listed),
      TIMELINE_TEST(a_warm_up_from_another_line_is_the_same_loop),
      TIMELINE_TEST(a_thread_for_each_request_makes_a_step_of_each),
      TIMELINE_TEST(a_loop_that_sets_up_is_a_one_off),
      TIMELINE_TEST(light_mode_finds_the_steps_by_their_kernels),
      TIMELINE_TEST(slow_steps_are_named_with_their_cause),
      TIMELINE_TEST(a_range_that_fills_each_step_names_the_loop),
      TIMELINE_TEST(a_thin_helper_stands_to_its_caller_as_a_library_does),
      cmocka_unit_test(ten_times_the_steps_have_the_same_share),
      TIMELINE_TEST(a_rare_kernel_does_not_become_the_step_of_a_long_run),
      TIMELINE_TEST(a_row_of_launches_and_a_sync_are_one_step),
      TIMELINE_TEST(steps_that_from_and_to_cut_are_left_out),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
