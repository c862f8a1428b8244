// What `cuwhy diff` pairs and what `cuwhy check` lets pass.
#include "analyzer/compare/diff.h"
#include "analyzer/compare/gate.h"
#include "analyzer/compare/lines.h"
#include "tests/unit/support/reports.h"

#define RUN(...) JOB_OF(fake_process((FakeProcess){.rank = -1, __VA_ARGS__}))

static json_t *diff_of(json_t *before, json_t *after) {
  json_t *diff = diff_reports(before, after);
  json_decref(before);
  json_decref(after);
  return diff;
}

static const char *change_of(const json_t *diff, const char *rule) {
  FOR_EACH_ITEM(change, field(diff, "findings")) {
    if (field_is(field(change, "before"), "rule", rule) || field_is(field(change, "after"), "rule", rule))
      return field_text(change, "change");
  }
  return "absent";
}

TEST(findings_pair_across_shifted_lines) {
  json_t *diff =
      diff_of(RUN(.wall_s = 10,
                  .findings = {fault("slow-jit", 5, 3), fault("hidden-sync", 8, 2), fault("gpu-idle", 9, 2)}),
              RUN(.wall_s = 7, .findings = {fault("hidden-sync", 48, 2.1), fault("gpu-idle", 49, 1),
                                            fault("launch-bound", 5, 1)}));
  assert_string_equal(change_of(diff, "slow-jit"), "fixed");
  assert_string_equal(change_of(diff, "hidden-sync"), "same");
  assert_string_equal(change_of(diff, "gpu-idle"), "changed");
  assert_string_equal(change_of(diff, "launch-bound"), "new");
  assert_near(field_number(diff, "predicted_saving_s"), 3.9);
  assert_near(field_number(diff, "achieved_saving_s"), 3);
  json_decref(diff);
}

TEST(what_was_not_checked_is_not_fixed) {
  json_t *after = RUN(.wall_s = 10);
  json_array_append_new(field(after, "not_checked"), parse("{'rule': 'hidden-sync'}"));
  json_t *diff = diff_of(RUN(.wall_s = 10, .findings = {fault("hidden-sync", 8, 2)}), after);
  assert_string_equal(change_of(diff, "hidden-sync"), "unchecked");
  assert_null(field(diff, "predicted_saving_s"));
  json_decref(diff);
}

static json_t *launch_line(const char *file, int line, const char *kernel) {
  return parse(
      "{'api': 'cudaLaunchKernel', 'work': '%s', 'location': {'file': '%s', 'line': %d, 'function': 'step'}}",
      kernel, file, line);
}

TEST(lines_pair_by_order_and_work_in_another_checkout) {
  json_t *before = json_pack("[o,o,o]", launch_line("/a/x.cu", 12, "second"),
                             launch_line("/a/x.cu", 10, "first"), launch_line("/a/x.cu", 14, "gone"));
  json_t *after = json_pack("[o,o,o]", launch_line("/b/x.cu", 10, "added"),
                            launch_line("/b/x.cu", 12, "first"), launch_line("/b/x.cu", 14, "second"));
  json_t *pairs = pair_lines(before, after);
  assert_int_equal(json_array_size(pairs), 4);
  FOR_EACH_ITEM(pair, pairs) {
    if (field(pair, "before") && field(pair, "after"))
      assert_string_equal(field_text(field(pair, "before"), "work"),
                          field_text(field(pair, "after"), "work"));
  }
  json_decref(before);
  json_decref(after);
  json_decref(pairs);
}

static bool passes(Gate gate, json_t *report) {
  json_t *result = gate_judge(&gate, report);
  bool passed = !field_count(result, "reasons");
  json_decref(result);
  json_decref(report);
  return passed;
}

TEST(a_limit_on_time_excuses_no_wrong_result) {
  Gate gate = {.max_recoverable = 0.25};
  assert_true(passes(gate, RUN(.wall_s = 10, .findings = {fault("slow-jit", 5, 2)})));
  assert_false(
      passes(gate, RUN(.wall_s = 10, .findings = {fault("slow-jit", 5, 2), fault("gpu-idle", 6, 1)})));
  json_t *race = fault("missing-sync", 5, 0);
  json_object_set_new(race, "wrong_results", json_true());
  assert_false(passes(gate, RUN(.wall_s = 10, .findings = {race})));
}

TEST(a_baseline_passes_what_it_has_itself) {
  json_t *baseline = RUN(.wall_s = 10, .findings = {fault("slow-jit", 5, 2)});
  Gate gate = {.max_recoverable = -1, .baseline = baseline, .tolerance = 0.1};
  assert_true(passes(gate, RUN(.wall_s = 10.5, .findings = {fault("slow-jit", 25, 2.5)})));
  assert_true(passes(gate, RUN(.wall_s = 8)));
  assert_false(passes(gate, RUN(.wall_s = 10, .findings = {fault("slow-jit", 5, 4)})));
  assert_false(passes(gate, RUN(.wall_s = 10, .findings = {fault("gpu-idle", 5, 1)})));
  assert_false(passes(gate, RUN(.wall_s = 12)));
  assert_false(passes(gate, RUN(.wall_s = 1, .no_gpu = true)));
  json_decref(baseline);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(findings_pair_across_shifted_lines),
      cmocka_unit_test(what_was_not_checked_is_not_fixed),
      cmocka_unit_test(lines_pair_by_order_and_work_in_another_checkout),
      cmocka_unit_test(a_limit_on_time_excuses_no_wrong_result),
      cmocka_unit_test(a_baseline_passes_what_it_has_itself),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
