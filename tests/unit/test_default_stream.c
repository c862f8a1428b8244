#include "analyzer/util/fields.h"
#include "tests/unit/support/timeline.h"
#include "tests/unit/support/unit.h"

enum { STEPS = 16, STREAMS = 4, TASK_LINE = 26, LEGACY_LINE = 28, BUFFER = 0x7f000000 };

static void tasks_with_an_update(Timeline *t, const char *kind, uint32_t blocks) {
  uint32_t streams[STREAMS];
  for (int s = 0; s < STREAMS; s++) streams[s] = timeline_stream(t, kind);
  for (int step = 0; step < STEPS * STREAMS; step++) {
    CALL(t, .kind = KIND_LAUNCH, .line = TASK_LINE, .stream = streams[step % STREAMS], .gpu = 6 * MS,
         .blocks = blocks);
    CALL(t, .kind = KIND_LAUNCH, .line = LEGACY_LINE, .gpu = 2 * US, .blocks = 1);
  }
  timeline_sync(t, 40, 0);
}

WITH_TIMELINE(a_legacy_launch_makes_four_streams_take_turns) {
  tasks_with_an_update(t, "blocking", 132);
  json_t *finding = expect_finding(t, "default-stream", "barrier", LEGACY_LINE, STEPS * 3 * 6 * MS);
  assert_int_equal(field_int(field(finding, "evidence"), "streams"), STREAMS);
}

WITH_TIMELINE(only_as_many_kernels_overlap_as_fit) {
  tasks_with_an_update(t, "blocking", 2112 / 2);
  expect_finding(t, "default-stream", "barrier", LEGACY_LINE, STEPS * 2 * 6 * MS);
}

WITH_TIMELINE(kernels_that_fill_the_device_gain_nothing) {
  tasks_with_an_update(t, "blocking", 50000);
  expect_quiet(t);
}

WITH_TIMELINE(non_blocking_streams_have_no_barrier) {
  tasks_with_an_update(t, "non-blocking", 132);
  expect_quiet(t);
}

static void one_stream_and_legacy_work(Timeline *t, uint64_t legacy_buffer) {
  uint32_t stream = timeline_stream(t, "blocking");
  for (int step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_MEMSET, .line = TASK_LINE, .stream = stream, .gpu = 5 * MS, .address = BUFFER,
         .bytes = 4096);
    CALL(t, .kind = KIND_LAUNCH, .line = LEGACY_LINE, .gpu = 5 * MS, .words = &legacy_buffer,
         .word_count = 1);
  }
  timeline_sync(t, 40, 0);
}

WITH_TIMELINE(unrelated_legacy_work_belongs_on_a_stream_of_its_own) {
  one_stream_and_legacy_work(t, 2 * (uint64_t)BUFFER);
  expect_finding(t, "default-stream", "barrier", LEGACY_LINE, STEPS * 5 * MS);
}

WITH_TIMELINE(a_barrier_that_orders_shared_memory_is_needed) {
  one_stream_and_legacy_work(t, BUFFER + 256);
  expect_quiet(t);
}

WITH_TIMELINE(threads_share_the_one_default_stream) {
  for (uint32_t step = 0; step < STEPS * STREAMS; step++) {
    timeline_thread(t, 1 + step % STREAMS);
    timeline_launch(t, LEGACY_LINE, 0, 5 * MS);
  }
  for (uint32_t thread = 1; thread <= STREAMS; thread++) {
    timeline_thread(t, thread);
    timeline_sync(t, 40, LEGACY_STREAM);
  }
  expect_finding(t, "default-stream", "shared-by-threads", LEGACY_LINE, STEPS * 3 * 5 * MS);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(a_legacy_launch_makes_four_streams_take_turns),
      TIMELINE_TEST(only_as_many_kernels_overlap_as_fit),
      TIMELINE_TEST(kernels_that_fill_the_device_gain_nothing),
      TIMELINE_TEST(non_blocking_streams_have_no_barrier),
      TIMELINE_TEST(unrelated_legacy_work_belongs_on_a_stream_of_its_own),
      TIMELINE_TEST(a_barrier_that_orders_shared_memory_is_needed),
      TIMELINE_TEST(threads_share_the_one_default_stream),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
