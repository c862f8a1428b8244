#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

enum { STEPS = 50, LAUNCH_LINE = 10, SYNC_LINE = 11, LAST_LINE = 20, BUFFER = 0x7f000000 };

static void read_value(Timeline *t, int line) {
  CALL(t, .kind = KIND_COPY, .line = line, .bytes = 4, .gpu = 2 * US,
       .flags = COPY_FLAGS(PAGEABLE, DEVICE) | CALL_SYNCHRONOUS);
}

static void sync_each_step(Timeline *t, int64_t gpu, int64_t host) {
  for (int step = 0; step < STEPS; step++) {
    timeline_launch(t, LAUNCH_LINE, 0, gpu);
    timeline_sync(t, SYNC_LINE, 0);
    timeline_host(t, host);
  }
}

WITH_TIMELINE(a_sync_in_each_step_costs_the_host_work_that_it_exposes) {
  sync_each_step(t, 6 * MS, 4 * MS);
  expect_finding(t, "hidden-sync", "explicit-sync", SYNC_LINE, STEPS * 4 * MS);
  assert_int_equal(field_count(timeline_report(t), "findings"), 1);
}

WITH_TIMELINE(syncs_between_devices_make_the_gpus_take_turns) {
  uint32_t streams[] = {timeline_stream_on(t, "non-blocking", 0), timeline_stream_on(t, "non-blocking", 1)};
  for (int step = 0; step < STEPS; step++) {
    timeline_launch(t, LAUNCH_LINE, streams[step % 2], 40 * MS);
    timeline_sync(t, SYNC_LINE, streams[step % 2]);
  }
  json_t *finding = expect_finding(t, "hidden-sync", "explicit-sync", SYNC_LINE, STEPS * 20 * MS);
  assert_non_null(strstr(field_text(finding, "summary"), "the GPUs take turns"));
}

WITH_TIMELINE(a_sync_with_little_host_work_is_healthy) {
  sync_each_step(t, 6 * MS, 500 * US);
  expect_quiet(t);
}

WITH_TIMELINE(with_far_more_host_than_gpu_work_the_host_work_is_the_cause) {
  sync_each_step(t, 2 * MS, 10 * MS);
  expect_finding(t, "gpu-idle", "host-work", LAUNCH_LINE, STEPS * 10 * MS);
}

WITH_TIMELINE(the_first_of_several_reads_is_blamed_and_all_are_removed) {
  for (int step = 0; step < STEPS; step++) {
    timeline_launch(t, LAUNCH_LINE, 0, 6 * MS);
    read_value(t, SYNC_LINE);
    read_value(t, SYNC_LINE + 1);
    timeline_wait(t, "sleep", 4 * MS, timeline_stack(t, SYNC_LINE + 2));
  }
  expect_finding(t, "hidden-sync", "readback", SYNC_LINE, STEPS * 4 * MS);
}

WITH_TIMELINE(a_framework_read_is_a_copy_and_a_sync_and_gets_its_own_advice) {
  uint32_t item = timeline_python_stack(t, 38, "/lib/site-packages/torch/_tensor.py", "item");
  for (int step = 0; step < STEPS; step++) {
    timeline_launch(t, LAUNCH_LINE, 0, 6 * MS);
    CALL(t, .kind = KIND_COPY, .stack = item, .bytes = 4, .gpu = US, .flags = COPY_FLAGS(PAGEABLE, DEVICE));
    CALL(t, .kind = KIND_STREAM_SYNC, .stack = item);
    timeline_host(t, 4 * MS);
  }
  json_t *finding = expect_finding(t, "hidden-sync", "readback", 38, STEPS * 4 * MS);
  assert_int_equal(field_int(finding, "count"), STEPS);
  assert_non_null(strstr(field_text(finding, "fix"), ".item()"));
}

WITH_TIMELINE(a_polling_loop_is_a_sync) {
  for (int step = 0; step < STEPS; step++) {
    Made launch = timeline_launch(t, LAUNCH_LINE, 0, 6 * MS);
    CALL(t, .kind = KIND_STREAM_QUERY, .line = SYNC_LINE, .flags = CALL_POLLS,
         .cost = launch.gpu.end - timeline_now(t));
    CALL(t, .kind = KIND_STREAM_QUERY, .line = SYNC_LINE);
    timeline_host(t, 4 * MS);
  }
  expect_finding(t, "hidden-sync", "explicit-sync", SYNC_LINE, STEPS * 4 * MS);
}

WITH_TIMELINE(waiting_for_an_old_step_drains_nothing) {
  for (uint32_t step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_EVENT_SYNC, .line = SYNC_LINE, .object = 1 + step % 2);
    timeline_host(t, 4 * MS);
    timeline_launch(t, LAUNCH_LINE, 0, 6 * MS);
    CALL(t, .kind = KIND_EVENT_RECORD, .line = LAST_LINE, .object = 1 + step % 2);
  }
  expect_quiet(t);
  assert_null(report_entry(timeline_report(t), "notes", "hidden-sync"));
}

WITH_TIMELINE(a_sync_that_stops_a_timer_is_meant) {
  for (int step = 0; step < 10 * STEPS; step++) {
    timeline_launch(t, LAUNCH_LINE, 0, 200 * US);
    timeline_sync(t, SYNC_LINE, 0);
    timeline_sql(t, "INSERT INTO clock_reads VALUES (1, %lld, %u, 0, 0)",
                 TIMELINE_ORIGIN + timeline_now(t) + US, timeline_stack(t, LAST_LINE));
    timeline_host(t, 100 * US);
  }
  expect_quiet(t);
}

static void alternate_streams(Timeline *t, uint64_t second_buffer, const char *kernel) {
  uint32_t streams[] = {timeline_stream(t, "non-blocking"), timeline_stream(t, "non-blocking")};
  const uint64_t buffers[] = {BUFFER, second_buffer};
  for (int step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_LAUNCH, .line = LAUNCH_LINE, .stream = streams[step % 2], .gpu = 4 * MS,
         .kernel = kernel, .words = &buffers[step % 2], .word_count = 1);
    timeline_sync(t, SYNC_LINE, 0);
  }
}

WITH_TIMELINE(a_sync_between_independent_streams_keeps_them_from_overlapping) {
  alternate_streams(t, 2 * (uint64_t)BUFFER, "step(float*)");
  expect_finding(t, "hidden-sync", "explicit-sync", SYNC_LINE, STEPS * 2 * MS);
}

WITH_TIMELINE(a_sync_that_hands_memory_to_another_stream_is_needed) {
  alternate_streams(t, BUFFER, "step(float*)");
  expect_quiet(t);
}

WITH_TIMELINE(a_server_must_wait_for_its_answer) {
  for (int step = 0; step < STEPS; step++) {
    timeline_wait(t, "socket", 50 * MS, timeline_stack(t, LAST_LINE));
    timeline_launch(t, LAUNCH_LINE, 0, 6 * MS);
    read_value(t, SYNC_LINE);
    timeline_sync(t, SYNC_LINE, LEGACY_STREAM);
  }
  expect_quiet(t);
}

WITH_TIMELINE(a_library_that_returns_a_scalar_is_no_pageable_copy) {
  for (int step = 0; step < STEPS; step++) {
    timeline_launch(t, LAUNCH_LINE, 0, 6 * MS);
    CALL(t, .kind = KIND_COPY, .line = SYNC_LINE, .bytes = 4, .gpu = US,
         .flags = COPY_FLAGS(PAGEABLE, DEVICE));
    CALL(t, .kind = KIND_EVENT_RECORD, .line = SYNC_LINE, .object = 1);
    timeline_sync(t, SYNC_LINE, LEGACY_STREAM);
    timeline_host(t, 4 * MS);
  }
  expect_finding(t, "hidden-sync", "readback", SYNC_LINE, STEPS * 4 * MS);
}

WITH_TIMELINE(host_work_after_the_loop_is_not_hidden_behind_it) {
  sync_each_step(t, 6 * MS, 0);
  timeline_host(t, 300 * MS);
  CALL(t, .kind = KIND_OTHER, .line = LAST_LINE);
  expect_quiet(t);
}

WITH_TIMELINE(a_few_long_pauses_between_loops_are_not_hidden_behind_them) {
  for (int phase = 0; phase < 3; phase++) {
    sync_each_step(t, 2 * MS, 0);
    timeline_host(t, 80 * MS);
  }
  expect_quiet(t);
}

static void short_steps(Timeline *t, int steps) {
  for (int step = 0; step < steps; step++) {
    timeline_launch(t, LAUNCH_LINE, 0, 40 * US);
    timeline_sync(t, SYNC_LINE, 0);
    timeline_host(t, 10 * US);
  }
}

WITH_TIMELINE(a_brief_loop_of_short_steps_is_healthy) {
  short_steps(t, 200);
  expect_quiet(t);
  assert_non_null(report_entry(timeline_report(t), "notes", "hidden-sync"));
}

static void read_from_jax(Timeline *t, int64_t host, bool a_step_later) {
  int64_t previous = 0;
  for (int step = 0; step < STEPS; step++) {
    int64_t done = scene_jax_launch(t, LAUNCH_LINE, 6 * MS);
    scene_jax_wait(t, SYNC_LINE, a_step_later ? previous : done);
    previous = done;
    timeline_host(t, host);
  }
  timeline_sync(t, LAST_LINE, 0);
}

WITH_TIMELINE(jax_waits_for_a_result_without_any_call) {
  read_from_jax(t, 4 * MS, false);
  expect_finding(t, "hidden-sync", "readback", SYNC_LINE, STEPS * 4 * MS);
  assert_int_equal(field_count(timeline_report(t), "findings"), 1);
}

WITH_TIMELINE(jax_may_wait_for_the_step_before) {
  read_from_jax(t, 4 * MS, true);
  expect_quiet(t);
}

WITH_TIMELINE(far_more_host_work_is_the_cause_in_jax_too) {
  read_from_jax(t, 15 * MS, false);
  expect_finding(t, "gpu-idle", "host-work", LAUNCH_LINE, STEPS * 15 * MS);
}

static void upload(Timeline *t, int line) {
  CALL(t, .kind = KIND_COPY, .line = line, .bytes = 4096, .gpu = 2 * US,
       .flags = COPY_FLAGS(DEVICE, PINNED) | CALL_SYNCHRONOUS);
}

WITH_TIMELINE(as_much_work_on_input_as_on_the_gpu_only_needs_to_overlap) {
  for (int step = 0; step < STEPS; step++) {
    timeline_host(t, 5200 * US);
    upload(t, LAST_LINE);
    timeline_launch(t, LAUNCH_LINE, 0, 5 * MS);
    timeline_sync(t, SYNC_LINE, 0);
  }
  expect_finding(t, "hidden-sync", "explicit-sync", SYNC_LINE, STEPS * 5 * MS);
}

WITH_TIMELINE(long_host_work_between_two_blocking_copies_can_overlap) {
  for (int step = 0; step < STEPS; step++) {
    upload(t, LAST_LINE);
    timeline_launch(t, LAUNCH_LINE, 0, 20 * MS);
    read_value(t, SYNC_LINE);
    timeline_host(t, 15 * MS);
  }
  expect_finding(t, "hidden-sync", "readback", SYNC_LINE, STEPS * 15 * MS);
}

WITH_TIMELINE(a_blocking_copy_beside_one_stream_is_no_barrier) {
  uint32_t stream = timeline_stream(t, "blocking");
  for (int step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_MEMSET, .line = LAUNCH_LINE, .stream = stream, .gpu = 6 * MS, .address = BUFFER,
         .bytes = 64);
    CALL(t, .kind = KIND_COPY, .line = SYNC_LINE, .source = BUFFER, .bytes = 4, .gpu = 2 * US,
         .flags = COPY_FLAGS(PINNED, DEVICE) | CALL_SYNCHRONOUS);
    timeline_host(t, 4 * MS);
  }
  expect_finding(t, "hidden-sync", "readback", SYNC_LINE, STEPS * 4 * MS);
}

WITH_TIMELINE(a_small_share_of_a_long_run_is_worth_having) {
  sync_each_step(t, 200 * MS, 20 * MS);
  expect_finding(t, "hidden-sync", "explicit-sync", SYNC_LINE, STEPS * 20 * MS);
}

WITH_TIMELINE(streams_that_only_read_the_same_memory_are_independent) {
  alternate_streams(t, BUFFER, "step(float const*)");
  expect_finding(t, "hidden-sync", "explicit-sync", SYNC_LINE, STEPS * 2 * MS);
}

WITH_TIMELINE(a_reduction_that_returns_its_value_also_waits_to_free_its_scratch) {
  for (int step = 0; step < STEPS; step++) {
    timeline_launch(t, LAUNCH_LINE, 0, 6 * MS);
    CALL(t, .kind = KIND_ALLOC_DEVICE, .line = SYNC_LINE, .address = BUFFER, .bytes = 4096, .cost = 50 * US);
    timeline_launch(t, SYNC_LINE, 0, 50 * US);
    timeline_sync(t, SYNC_LINE, LEGACY_STREAM);
    read_value(t, SYNC_LINE);
    timeline_sync(t, SYNC_LINE, LEGACY_STREAM);
    CALL(t, .kind = KIND_FREE_DEVICE, .line = SYNC_LINE, .address = BUFFER, .cost = 50 * US);
    timeline_host(t, 4 * MS);
  }
  expect_finding(t, "hidden-sync", "readback", SYNC_LINE, STEPS * 4 * MS);
}

WITH_TIMELINE(the_last_of_a_few_steps_counts_too) {
  for (int step = 0; step < 4; step++) {
    timeline_launch(t, LAUNCH_LINE, 0, 80 * MS);
    timeline_sync(t, SYNC_LINE, 0);
    timeline_host(t, 70 * MS);
  }
  timeline_sync(t, LAST_LINE, 0);
  expect_finding(t, "hidden-sync", "explicit-sync", SYNC_LINE, 280 * MS);
}

WITH_TIMELINE(a_loop_gets_its_finding_however_long_the_start_up) {
  CALL(t, .kind = KIND_INIT, .line = 1, .cost = 5 * SECOND);
  short_steps(t, 2000);
  json_t *finding = expect_finding(t, "hidden-sync", "explicit-sync", SYNC_LINE, 36 * MS);
  assert_float_equal(number_at(finding, "loop_share"), 0.31, 0.03);
}

// Beside each long kernel of another thread, this one runs a short one and waits for the device.
static void two_threads(Timeline *t, uint64_t other_buffer) {
  uint32_t own = timeline_stream(t, "non-blocking"), other = timeline_stream(t, "non-blocking");
  for (int step = 0; step < STEPS; step++) {
    timeline_thread(t, 2);
    CALL(t, .kind = KIND_LAUNCH, .line = 30, .stream = other, .gpu = 10 * MS,
         WORDS(POINTER(0, other_buffer)));
    timeline_sync(t, 31, other);
    timeline_thread(t, MAIN_THREAD);
    timeline_host(t, 100 * US);
    CALL(t, .kind = KIND_LAUNCH, .line = LAUNCH_LINE, .stream = own, .gpu = MS, WORDS(POINTER(0, BUFFER)));
    timeline_sync(t, SYNC_LINE, 0);
  }
}

WITH_TIMELINE(a_device_wide_sync_waits_for_another_threads_work) {
  two_threads(t, BUFFER + 4096);
  json_t *finding = expect_finding(t, "hidden-sync", "device-wide", SYNC_LINE, 0);
  assert_float_equal(number_at(field(finding, "evidence"), "thread_recoverable_s"), STEPS * 0.009, 0.02);
}

WITH_TIMELINE(unless_that_work_is_on_its_own_data) {
  two_threads(t, BUFFER);
  expect_quiet(t);
}

WITH_TIMELINE(a_packages_readback_is_not_the_users_to_remove) {
  uint32_t stack = PYTHON_STACK(t, {PACKAGES "boxes/nms.py", 48}, {APP, SYNC_LINE});
  for (int step = 0; step < STEPS; step++) {
    timeline_launch(t, LAUNCH_LINE, 0, 6 * MS);
    CALL(t, .kind = KIND_COPY, .stack = stack, .bytes = 4, .gpu = US,
         .flags = COPY_FLAGS(PAGEABLE, DEVICE) | CALL_SYNCHRONOUS);
    timeline_host(t, 4 * MS);
  }
  json_t *finding = expect_finding(t, "hidden-sync", "readback", SYNC_LINE, STEPS * 4 * MS);
  expect_text(finding, "fix", "report boxes/nms.py:48");
  assert_string_equal(field_text(finding, "fix_in"), "nowhere");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(a_sync_in_each_step_costs_the_host_work_that_it_exposes),
      TIMELINE_TEST(syncs_between_devices_make_the_gpus_take_turns),
      TIMELINE_TEST(a_sync_with_little_host_work_is_healthy),
      TIMELINE_TEST(with_far_more_host_than_gpu_work_the_host_work_is_the_cause),
      TIMELINE_TEST(the_first_of_several_reads_is_blamed_and_all_are_removed),
      TIMELINE_TEST(a_framework_read_is_a_copy_and_a_sync_and_gets_its_own_advice),
      TIMELINE_TEST(a_polling_loop_is_a_sync),
      TIMELINE_TEST(waiting_for_an_old_step_drains_nothing),
      TIMELINE_TEST(a_sync_that_stops_a_timer_is_meant),
      TIMELINE_TEST(a_sync_between_independent_streams_keeps_them_from_overlapping),
      TIMELINE_TEST(a_sync_that_hands_memory_to_another_stream_is_needed),
      TIMELINE_TEST(a_server_must_wait_for_its_answer),
      TIMELINE_TEST(a_library_that_returns_a_scalar_is_no_pageable_copy),
      TIMELINE_TEST(host_work_after_the_loop_is_not_hidden_behind_it),
      TIMELINE_TEST(a_few_long_pauses_between_loops_are_not_hidden_behind_them),
      TIMELINE_TEST(a_brief_loop_of_short_steps_is_healthy),
      TIMELINE_TEST(jax_waits_for_a_result_without_any_call),
      TIMELINE_TEST(jax_may_wait_for_the_step_before),
      TIMELINE_TEST(far_more_host_work_is_the_cause_in_jax_too),
      TIMELINE_TEST(as_much_work_on_input_as_on_the_gpu_only_needs_to_overlap),
      TIMELINE_TEST(long_host_work_between_two_blocking_copies_can_overlap),
      TIMELINE_TEST(a_blocking_copy_beside_one_stream_is_no_barrier),
      TIMELINE_TEST(a_small_share_of_a_long_run_is_worth_having),
      TIMELINE_TEST(streams_that_only_read_the_same_memory_are_independent),
      TIMELINE_TEST(a_reduction_that_returns_its_value_also_waits_to_free_its_scratch),
      TIMELINE_TEST(the_last_of_a_few_steps_counts_too),
      TIMELINE_TEST(a_loop_gets_its_finding_however_long_the_start_up),
      TIMELINE_TEST(a_device_wide_sync_waits_for_another_threads_work),
      TIMELINE_TEST(unless_that_work_is_on_its_own_data),
      TIMELINE_TEST(a_packages_readback_is_not_the_users_to_remove),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
