#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

enum { STEPS = 40, WAIT_LINE = 23, LINE = 29, SYNC_LINE = 31 };

static void steps_that_wait(Timeline *t, const char *kind, uint32_t stack, int64_t wait, bool syncs) {
  for (int step = 0; step < STEPS; step++) {
    timeline_wait(t, kind, wait, stack);
    timeline_launch(t, LINE, 0, 6 * MS);
    if (syncs) timeline_sync(t, SYNC_LINE, 0);
  }
}

WITH_TIMELINE(only_the_part_of_a_gap_that_the_gpu_sits_out_is_saved) {
  steps_that_wait(t, "file", timeline_stack(t, WAIT_LINE), 15 * MS, false);
  json_t *finding = expect_finding(t, "gpu-idle", "input", WAIT_LINE, STEPS * 9 * MS);
  assert_int_equal(related_line(finding, "the CUDA call that comes late"), LINE);
  expect_text(finding, "summary", "reads input for 15 ms at this line.");
  assert_int_equal(field_count(finding, "related"), 1);
  assert_float_equal(accounted(timeline_report(t), "gpu-idle"), (STEPS - 1) * 0.009, 0.001);
}

WITH_TIMELINE(host_work_behind_gpu_work_is_free) {
  steps_that_wait(t, "sleep", timeline_stack(t, WAIT_LINE), 5 * MS, false);
  expect_quiet(t);
}

WITH_TIMELINE(a_loop_that_syncs_and_then_loads_is_starved_by_its_input) {
  steps_that_wait(t, "file", timeline_stack(t, WAIT_LINE), 9 * MS, true);
  expect_finding(t, "gpu-idle", "input", WAIT_LINE, STEPS * 9 * MS);
}

WITH_TIMELINE(a_server_on_a_socket_is_healthy) {
  steps_that_wait(t, "socket", timeline_stack(t, WAIT_LINE), 8 * MS, true);
  expect_quiet(t);
  assert_float_equal(accounted(timeline_report(t), "outside-input"), (STEPS - 1) * 0.008, 0.001);
}

WITH_TIMELINE(a_server_on_a_queue_is_healthy) {
  steps_that_wait(t, "thread", timeline_stack(t, WAIT_LINE), 54 * MS, true);
  expect_quiet(t);
}

WITH_TIMELINE(the_same_wait_in_a_data_loader_is_not) {
  uint32_t stack =
      timeline_python_stack(t, WAIT_LINE, "/lib/site-packages/torch/utils/data/dataloader.py", "_get_data");
  steps_that_wait(t, "poll", stack, 54 * MS, true);
  expect_finding(t, "gpu-idle", "slow-producer", WAIT_LINE, STEPS * 54 * MS);
}

WITH_TIMELINE(a_worker_is_idle_while_its_server_waits_for_a_request) {
  for (int step = 0; step < STEPS; step++) {
    timeline_thread(t, 2);
    timeline_wait(t, "socket", 15 * MS, timeline_stack(t, WAIT_LINE));
    int64_t request = timeline_now(t);
    timeline_thread(t, MAIN_THREAD);
    timeline_wait_until(t, request, timeline_stack(t, WAIT_LINE + 1));
    timeline_launch(t, LINE, 0, 6 * MS);
    timeline_sync(t, SYNC_LINE, 0);
  }
  timeline_thread(t, 2);
  CALL(t, .kind = KIND_OTHER, .line = 50);
  expect_quiet(t);
}

WITH_TIMELINE(host_work_that_does_not_recur_only_makes_slow_steps) {
  for (int step = 0; step < STEPS; step++) {
    timeline_host(t, step == 1 || step == 20 ? SECOND : 0);
    timeline_launch(t, LINE, 0, 6 * MS);
  }
  expect_quiet(t);
  json_t *slow = json_array_get(field(field(timeline_report(t), "loop"), "slow_steps"), 0);
  assert_int_equal(field_int(slow, "count"), 2);
  assert_string_equal(field_text(slow, "cause"), "gpu-idle");
}

WITH_TIMELINE(a_loop_that_builds_the_model_is_start_up) {
  for (int layer = 0; layer < STEPS; layer++) {
    timeline_host(t, 10 * MS);
    CALL(t, .kind = KIND_MEMSET, .line = 5, .gpu = 10 * US);
  }
  for (int step = 0; step < STEPS; step++) timeline_launch(t, LINE, 0, 6 * MS);
  expect_quiet(t);
}

WITH_TIMELINE(shorter_host_work_also_frees_the_library_worker_that_waits_for_it) {
  uint32_t upload = timeline_stream(t, "non-blocking");
  for (int step = 0; step < STEPS; step++) {
    timeline_wait(t, "sleep", 15 * MS, timeline_stack(t, WAIT_LINE));
    int64_t dispatched = timeline_now(t);
    timeline_thread(t, 2);
    timeline_wait_until(t, dispatched, timeline_stack(t, 0));
    CALL(t, .kind = KIND_MEMSET, .stream = upload, .gpu = 10 * US);
    int64_t done = CALL(t, .kind = KIND_EVENT_RECORD, .stream = upload, .object = 1).host.end;
    timeline_thread(t, MAIN_THREAD);
    timeline_host(t, done - timeline_now(t));
    CALL(t, .kind = KIND_STREAM_WAIT_EVENT, .line = LINE, .object = 1);
    timeline_launch(t, LINE, 0, 6 * MS);
  }
  expect_finding(t, "gpu-idle", "sleep", WAIT_LINE, STEPS * 9 * MS);
  assert_float_equal(accounted(timeline_report(t), "gpu-idle"), STEPS * 0.009, 0.02);
}

WITH_TIMELINE(threads_that_queue_for_the_driver_are_not_at_work) {
  enum { THREADS = 12 };
  for (uint32_t turn = 0; turn < 200 * THREADS; turn++) {
    int64_t now = timeline_now(t);
    timeline_thread(t, 1 + turn % THREADS);
    timeline_host(t, now - timeline_now(t));
    CALL(t, .kind = KIND_LAUNCH, .line = LINE, .cost = 50 * US, .gpu = 5 * US);
  }
  assert_null(report_entry(timeline_report(t), "findings", "gpu-idle"));
}

WITH_TIMELINE(a_function_that_loads_is_no_server) {
  steps_that_wait(t, "sleep", NATIVE_STACK(t, {"loadBatch(int)", WAIT_LINE, NULL}), 54 * MS, true);
  expect_finding(t, "gpu-idle", "sleep", WAIT_LINE, STEPS * 54 * MS);
}

WITH_TIMELINE(a_server_may_wait_for_a_batch_of_requests) {
  uint32_t stack = NATIVE_STACK(t, {"next_batch()", WAIT_LINE, NULL}, {"serve()", 40, NULL});
  for (int step = 0; step < STEPS; step++) {
    timeline_wait(t, "thread", 12 * MS, stack);
    timeline_launch(t, LINE, 0, 6 * MS);
    CALL(t, .kind = KIND_COPY, .line = SYNC_LINE, .bytes = 64, .gpu = US,
         .flags = COPY_FLAGS(PAGEABLE, DEVICE) | CALL_SYNCHRONOUS);
  }
  expect_quiet(t);
}

WITH_TIMELINE(a_loop_that_trains_is_no_server) {
  uint32_t optimizer = timeline_python_stack(t, LINE + 1, PACKAGES "torch/optim/sgd.py", "step");
  for (int step = 0; step < STEPS; step++) {
    timeline_wait(t, "thread", 54 * MS, timeline_stack(t, WAIT_LINE));
    timeline_launch(t, LINE, 0, 5 * MS);
    CALL(t, .kind = KIND_LAUNCH, .stack = optimizer, .gpu = MS);
    timeline_sync(t, SYNC_LINE, 0);
  }
  expect_finding(t, "gpu-idle", "slow-producer", WAIT_LINE, STEPS * 54 * MS);
}

WITH_TIMELINE(a_wait_for_a_compiler_is_not_for_outside_input) {
  for (int step = 0; step < STEPS; step++) {
    timeline_wait(t, "pipe", 54 * MS, timeline_stack(t, WAIT_LINE));
    CALL(t, .kind = KIND_MODULE_LOAD, .line = WAIT_LINE);
    timeline_launch(t, LINE, 0, 6 * MS);
    timeline_sync(t, SYNC_LINE, 0);
  }
  assert_float_equal(accounted(timeline_report(t), "outside-input"), 0, 1e-9);
}

WITH_TIMELINE(a_set_up_may_have_as_many_kernels_as_the_main_work) {
  for (int layer = 0; layer < STEPS; layer++) {
    timeline_host(t, 10 * MS);
    timeline_launch(t, 5, 0, 10 * US);
  }
  for (int step = 0; step < STEPS; step++) timeline_launch(t, LINE, 0, 6 * MS);
  expect_quiet(t);
}

WITH_TIMELINE(a_thread_that_loads_and_uploads_is_no_server) {
  uint32_t uploads = timeline_stream(t, "non-blocking");
  for (int step = 0; step < STEPS; step++) {
    timeline_thread(t, 2);
    timeline_wait(t, "sleep", 14 * MS, timeline_stack(t, WAIT_LINE));
    CALL(t, .kind = KIND_COPY, .line = LINE, .stream = uploads, .gpu = 20 * US,
         .flags = COPY_FLAGS(DEVICE, PINNED));
    int64_t uploaded = timeline_sync(t, LINE + 1, uploads).host.end;
    timeline_thread(t, MAIN_THREAD);
    timeline_wait_until(t, uploaded, timeline_stack(t, 40));
    timeline_launch(t, 41, 0, 6 * MS);
    timeline_sync(t, 42, LEGACY_STREAM);
  }
  expect_finding(t, "gpu-idle", "sleep", WAIT_LINE, STEPS * 8 * MS);
}

enum { WORK_LINE = 17 };

// Steps of 6 ms on the GPU that wait for their result, each after 30 ms of sampled host time.
static void sampled_steps(Timeline *t, const char *state, const char *activity, uint32_t stack,
                          uint32_t holder) {
  uint32_t launches = PYTHON_STACK(t, {APP, LINE}), waits = PYTHON_STACK(t, {APP, SYNC_LINE});
  for (int step = 0; step < STEPS; step++) {
    scene_sampled(t, 30 * MS, state, activity, stack, holder);
    CALL(t, .kind = KIND_LAUNCH, .stack = launches, .gpu = 6 * MS);
    CALL(t, .kind = KIND_CONTEXT_SYNC, .stack = waits);
  }
}

static json_t *expect_sampled(Timeline *t, const char *cause, int line, const char *fix_in) {
  json_t *finding = expect_finding(t, "gpu-idle", cause, line, STEPS * 30 * MS);
  assert_int_equal(field_count(timeline_report(t), "findings"), 1);
  assert_string_equal(field_text(finding, "fix_in"), fix_in);
  bool counts = field_is(finding, "fix_in", "program");
  assert_float_equal(number_at(timeline_report(t), "recoverable_s"),
                     counts ? number_at(finding, "recoverable_s") : 0, 1e-6);
  return finding;
}

WITH_TIMELINE(without_samples_host_work_lies_between_two_calls) {
  sampled_steps(t, "running", NULL, 0, 0);
  json_t *finding = expect_sampled(t, "host-work", LINE, "program");
  expect_text(finding, "summary", "between app.py:31 and app.py:29.");
  assert_int_equal(related_line(finding, "the last CUDA call before the gap"), SYNC_LINE);
}

WITH_TIMELINE(host_work_is_at_the_line_that_takes_the_time) {
  sampled_steps(t, "running", NULL, PYTHON_STACK(t, {PACKAGES "PIL/Image.py", 9}, {APP, WORK_LINE}), 0);
  json_t *former = json_array_get(field(expect_sampled(t, "host-work", WORK_LINE, "program"), "formerly"), 0);
  assert_int_equal(field_int(field(former, "location"), "line"), LINE);
}

WITH_TIMELINE(a_loader_without_workers_is_told_from_other_host_work) {
  sampled_steps(t, "running", NULL,
                PYTHON_STACK(t, {APP, WORK_LINE}, {PACKAGES "torch/utils/data/dataloader.py", 9}, {APP, 28}),
                0);
  expect_text(expect_sampled(t, "host-work", WORK_LINE, "program"), "fix", "num_workers=4");
}

WITH_TIMELINE(a_librarys_own_work_is_not_the_users_to_recover) {
  sampled_steps(t, "running", NULL, PYTHON_STACK(t, {PACKAGES "solver/steps.py", 9}, {APP, LINE}), 0);
  expect_text(expect_sampled(t, "host-work", LINE, "nowhere"), "fix", "report solver/steps.py:9");
}

WITH_TIMELINE(unless_that_library_has_a_remedy) {
  sampled_steps(t, "running", NULL, PYTHON_STACK(t, {PACKAGES "flax/nnx/graph.py", 9}, {APP, LINE}), 0);
  expect_text(expect_sampled(t, "host-work", LINE, "program"), "fix", "nnx.split");
}

WITH_TIMELINE(the_gil_is_blamed_on_the_line_that_holds_it) {
  sampled_steps(t, "waiting", "gil", PYTHON_STACK(t, {APP, LINE}), PYTHON_STACK(t, {APP, WORK_LINE}));
  assert_int_equal(related_line(expect_sampled(t, "gil", WORK_LINE, "program"), "the thread that waits"),
                   LINE);
}

WITH_TIMELINE(the_garbage_collector_is_no_host_work) {
  sampled_steps(t, "running", "gc", PYTHON_STACK(t, {APP, WORK_LINE}), 0);
  expect_text(expect_sampled(t, "garbage-collection", WORK_LINE, "program"), "fix", "gc.freeze()");
}

WITH_TIMELINE(a_busy_machine_is_not_the_programs_fault) {
  sampled_steps(t, "runnable", NULL, 0, 0);
  assert_true(field_true(expect_sampled(t, "no-core", LINE, "machine"), "blameless"));
}

WITH_TIMELINE(interruptions_behind_gpu_work_are_free) {
  for (int step = 0; step < STEPS; step++) {
    scene_sampled(t, 2 * MS, "running", "gc", 0, 0);
    scene_sampled(t, 2 * MS, "runnable", NULL, 0, 0);
    timeline_launch(t, LINE, 0, 6 * MS);
  }
  expect_quiet(t);
}

WITH_TIMELINE(a_long_collection_that_does_not_repeat_is_no_finding) {
  for (int step = 0; step < STEPS; step++) {
    scene_sampled(t, step == 10 ? 200 * MS : 100 * US, "running", "gc", 0, 0);
    timeline_launch(t, LINE, 0, 6 * MS);
    timeline_sync(t, SYNC_LINE, 0);
  }
  expect_quiet(t);
}

WITH_TIMELINE(a_sync_gets_no_blame_for_what_a_busy_machine_takes) {
  for (int step = 0; step < STEPS; step++) {
    timeline_launch(t, LINE, 0, 6 * MS);
    timeline_sync(t, SYNC_LINE, 0);
    scene_sampled(t, 4 * MS, "runnable", NULL, 0, 0);
  }
  expect_finding(t, "gpu-idle", "no-core", LINE, STEPS * 4 * MS);
  assert_int_equal(field_count(timeline_report(t), "findings"), 1);
}

WITH_TIMELINE(a_slow_step_is_named_by_its_sample) {
  for (int step = 0; step < STEPS; step++) {
    if (step == 20) scene_sampled(t, 200 * MS, "running", "gc", PYTHON_STACK(t, {APP, WORK_LINE}), 0);
    timeline_launch(t, LINE, 0, 6 * MS);
  }
  json_t *slow = json_array_get(field(field(timeline_report(t), "loop"), "slow_steps"), 0);
  assert_string_equal(field_text(slow, "activity"), "garbage-collection");
  assert_int_equal(field_int(field(slow, "location"), "line"), WORK_LINE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(only_the_part_of_a_gap_that_the_gpu_sits_out_is_saved),
      TIMELINE_TEST(host_work_behind_gpu_work_is_free),
      TIMELINE_TEST(a_loop_that_syncs_and_then_loads_is_starved_by_its_input),
      TIMELINE_TEST(a_server_on_a_socket_is_healthy),
      TIMELINE_TEST(a_server_on_a_queue_is_healthy),
      TIMELINE_TEST(the_same_wait_in_a_data_loader_is_not),
      TIMELINE_TEST(a_worker_is_idle_while_its_server_waits_for_a_request),
      TIMELINE_TEST(host_work_that_does_not_recur_only_makes_slow_steps),
      TIMELINE_TEST(a_loop_that_builds_the_model_is_start_up),
      TIMELINE_TEST(shorter_host_work_also_frees_the_library_worker_that_waits_for_it),
      TIMELINE_TEST(threads_that_queue_for_the_driver_are_not_at_work),
      TIMELINE_TEST(a_function_that_loads_is_no_server),
      TIMELINE_TEST(a_server_may_wait_for_a_batch_of_requests),
      TIMELINE_TEST(a_loop_that_trains_is_no_server),
      TIMELINE_TEST(a_wait_for_a_compiler_is_not_for_outside_input),
      TIMELINE_TEST(a_set_up_may_have_as_many_kernels_as_the_main_work),
      TIMELINE_TEST(a_thread_that_loads_and_uploads_is_no_server),
      TIMELINE_TEST(without_samples_host_work_lies_between_two_calls),
      TIMELINE_TEST(host_work_is_at_the_line_that_takes_the_time),
      TIMELINE_TEST(a_loader_without_workers_is_told_from_other_host_work),
      TIMELINE_TEST(a_librarys_own_work_is_not_the_users_to_recover),
      TIMELINE_TEST(unless_that_library_has_a_remedy),
      TIMELINE_TEST(the_gil_is_blamed_on_the_line_that_holds_it),
      TIMELINE_TEST(the_garbage_collector_is_no_host_work),
      TIMELINE_TEST(a_busy_machine_is_not_the_programs_fault),
      TIMELINE_TEST(interruptions_behind_gpu_work_are_free),
      TIMELINE_TEST(a_long_collection_that_does_not_repeat_is_no_finding),
      TIMELINE_TEST(a_sync_gets_no_blame_for_what_a_busy_machine_takes),
      TIMELINE_TEST(a_slow_step_is_named_by_its_sample),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
