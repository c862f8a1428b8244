#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

enum { STEPS = 30, LINE = 10 };

static void steps_of(Timeline *t, const char *kernel, uint32_t blocks, bool beside_other_work) {
  uint32_t own = timeline_stream(t, "non-blocking"), other = timeline_stream(t, "non-blocking");
  for (int step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_LAUNCH, .line = LINE, .stream = own, .kernel = kernel, .blocks = blocks,
         .gpu = 4 * MS);
    timeline_launch(t, LINE + 1, beside_other_work ? other : own, 4 * MS);
  }
}

WITH_TIMELINE(one_block_alone_leaves_the_gpu_empty) {
  steps_of(t, "search(float*)", 1, false);
  expect_text(expect_opportunity(t, "underfilled-gpu", "small-grid", LINE, STEPS * 4 * MS), "summary",
              "upper bound");
}

WITH_TIMELINE(other_work_may_fill_it) {
  steps_of(t, "search(float*)", 1, true);
  expect_no_opportunity(t);
}

WITH_TIMELINE(a_block_for_each_multiprocessor_does) {
  steps_of(t, "search(float*)", 132, false);
  expect_no_opportunity(t);
}

WITH_TIMELINE(a_kernel_that_waits_for_a_flag_is_small_on_purpose) {
  steps_of(t, "await(int volatile*)", 1, false);
  expect_no_opportunity(t);
}

WITH_TIMELINE(a_packages_kernel_is_not_the_users_to_rewrite) {
  uint32_t stack = PYTHON_STACK(t, {PACKAGES "vision/boxes.py", 48}, {APP, LINE});
  for (int step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_LAUNCH, .stack = stack, .kernel = "search(float*)", .blocks = 1, .gpu = 4 * MS);
    timeline_launch(t, LINE + 1, 0, 4 * MS);
  }
  expect_text(report_entry(timeline_report(t), "opportunities", "underfilled-gpu"), "fix",
              "report vision/boxes.py:48");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(one_block_alone_leaves_the_gpu_empty),
      TIMELINE_TEST(other_work_may_fill_it),
      TIMELINE_TEST(a_packages_kernel_is_not_the_users_to_rewrite),
      TIMELINE_TEST(a_block_for_each_multiprocessor_does),
      TIMELINE_TEST(a_kernel_that_waits_for_a_flag_is_small_on_purpose),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
