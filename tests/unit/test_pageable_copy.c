#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

enum { STEPS = 40, COPY_LINE = 30, LAUNCH_LINE = 31, BYTES = 50 * 1000 * 1000 };

// Pageable copies run at 5 GB/s here, and pinned ones at 50.
static void copy(Timeline *t, uint32_t stream, unsigned flags, uint64_t bytes) {
  bool pinned = flags == COPY_FLAGS(DEVICE, PINNED);
  CALL(t, .kind = KIND_COPY, .line = COPY_LINE, .stream = stream, .flags = flags, .bytes = bytes,
       .gpu = 2 * US + (int64_t)bytes / (pinned ? 50 : 5));
}

static void pipeline(Timeline *t, unsigned flags) {
  uint32_t streams[] = {timeline_stream(t, "non-blocking"), timeline_stream(t, "non-blocking")};
  for (int step = 0; step < STEPS; step++) {
    copy(t, streams[step % 2], flags, BYTES);
    timeline_launch(t, LAUNCH_LINE, streams[step % 2], 3 * MS);
  }
  timeline_sync(t, 40, 0);
}

WITH_TIMELINE(pinned_uploads_would_be_faster_and_overlap) {
  pipeline(t, COPY_FLAGS(DEVICE, PAGEABLE));
  json_t *finding = expect_finding(t, "pageable-copy", "upload", COPY_LINE, STEPS * (10 - 2) * MS);
  assert_float_equal(field_number(field(finding, "evidence"), "pageable_gb_per_second"), 5, 0.1);
  assert_int_equal(field_count(timeline_report(t), "findings"), 1);
}

WITH_TIMELINE(pinned_uploads_are_healthy) {
  pipeline(t, COPY_FLAGS(DEVICE, PINNED));
  expect_quiet(t);
}

WITH_TIMELINE(the_host_still_waits_for_a_synchronous_download) {
  for (int step = 0; step < STEPS; step++) {
    timeline_launch(t, LAUNCH_LINE, 0, 3 * MS);
    copy(t, 0, COPY_FLAGS(PAGEABLE, DEVICE) | CALL_SYNCHRONOUS, BYTES);
    timeline_host(t, 100 * US);
  }
  expect_finding(t, "pageable-copy", "download", COPY_LINE, STEPS * 9 * MS);
}

WITH_TIMELINE(a_small_async_download_blocks_when_it_was_not_meant_to) {
  for (int step = 0; step < STEPS; step++) {
    timeline_launch(t, LAUNCH_LINE, 0, 6 * MS);
    copy(t, 0, COPY_FLAGS(PAGEABLE, DEVICE), 64);
    timeline_host(t, 4 * MS);
  }
  expect_finding(t, "pageable-copy", "download", COPY_LINE, STEPS * 4 * MS);
}

WITH_TIMELINE(loading_weights_is_start_up) {
  for (int layer = 0; layer < STEPS; layer++) copy(t, 0, COPY_FLAGS(DEVICE, PAGEABLE), BYTES);
  for (int step = 0; step < STEPS; step++) timeline_launch(t, LAUNCH_LINE, 0, 5 * MS);
  expect_quiet(t);
  assert_non_null(report_entry(timeline_report(t), "notes", "pageable-copy"));
}

static void up_and_back(Timeline *t, int64_t host_work) {
  uint32_t stack = PYTHON_STACK(t, {PACKAGES "numba/cuda/dispatcher.py", 5}, {APP, COPY_LINE});
  for (int step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_COPY, .stack = stack, .source = 4096, .address = 8192, .bytes = BYTES,
         .gpu = 10 * MS, .flags = COPY_FLAGS(DEVICE, PAGEABLE) | CALL_SYNCHRONOUS);
    CALL(t, .kind = KIND_LAUNCH, .stack = stack, .gpu = MS);
    CALL(t, .kind = KIND_COPY, .stack = stack, .source = 8192, .address = 4096, .bytes = BYTES,
         .gpu = 10 * MS, .flags = COPY_FLAGS(PAGEABLE, DEVICE) | CALL_SYNCHRONOUS);
    timeline_host(t, host_work);
  }
}

WITH_TIMELINE(a_buffer_that_comes_back_and_goes_up_again_can_stay) {
  up_and_back(t, 50 * US);
  expect_text(expect_finding(t, "pageable-copy", "round-trip", COPY_LINE, STEPS * 20 * MS), "fix",
              "cuda.to_device");
  assert_int_equal(field_count(timeline_report(t), "findings"), 1);
}

WITH_TIMELINE(one_that_the_host_may_have_rewritten_is_pinned_in_the_users_toolkit) {
  up_and_back(t, 8 * MS);
  json_t *finding = report_entry(timeline_report(t), "findings", "pageable-copy");
  assert_string_not_equal(field_text(finding, "cause"), "round-trip");
  expect_text(finding, "fix", "cuda.pinned_array");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(pinned_uploads_would_be_faster_and_overlap),
      TIMELINE_TEST(pinned_uploads_are_healthy),
      TIMELINE_TEST(the_host_still_waits_for_a_synchronous_download),
      TIMELINE_TEST(a_small_async_download_blocks_when_it_was_not_meant_to),
      TIMELINE_TEST(loading_weights_is_start_up),
      TIMELINE_TEST(a_buffer_that_comes_back_and_goes_up_again_can_stay),
      TIMELINE_TEST(one_that_the_host_may_have_rewritten_is_pinned_in_the_users_toolkit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
