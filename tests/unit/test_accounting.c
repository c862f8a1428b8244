#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

enum { STEPS = 50, ALLOC_LINE = 10 };

static void plan_then_allocate(Timeline *t, int64_t host, int64_t gpu) {
  for (int step = 0; step < STEPS; step++) {
    timeline_host(t, host);
    CALL(t, .kind = KIND_ALLOC_DEVICE, .line = ALLOC_LINE, .address = 1 << 30, .bytes = 1 << 20,
         .cost = 100 * US);
    timeline_launch(t, 11, 0, gpu);
    CALL(t, .kind = KIND_FREE_DEVICE, .line = 12, .address = 1 << 30, .cost = 100 * US);
  }
}

static void expect_account_to_match(Timeline *t, const char *rule) {
  double saving = number_at(report_entry(timeline_report(t), "findings", rule), "recoverable_s");
  assert_true(saving > 0.1);
  assert_float_equal(accounted(timeline_report(t), rule), saving, 0.15 * saving);
  assert_float_equal(accounted(timeline_report(t), NULL), number_at(timeline_report(t), "wall_s"), 1e-6);
}

WITH_TIMELINE(host_work_that_a_free_exposes_is_the_churns) {
  plan_then_allocate(t, 3 * MS, 5 * MS);
  expect_account_to_match(t, "allocation-churn");
  assert_true(accounted(timeline_report(t), "gpu-idle") + accounted(timeline_report(t), "other") < 0.01);
}

WITH_TIMELINE(it_is_no_start_up_where_it_is_long) {
  plan_then_allocate(t, 30 * MS, 50 * MS);
  expect_account_to_match(t, "allocation-churn");
}

WITH_TIMELINE(two_findings_share_one_gap_as_their_savings_do) {
  plan_then_allocate(t, 20 * MS, 5 * MS);
  expect_account_to_match(t, "allocation-churn");
  expect_account_to_match(t, "gpu-idle");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(host_work_that_a_free_exposes_is_the_churns),
      TIMELINE_TEST(it_is_no_start_up_where_it_is_long),
      TIMELINE_TEST(two_findings_share_one_gap_as_their_savings_do),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
