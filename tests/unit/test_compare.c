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

static json_t *with(json_t *object, json_t *more) {
  json_object_update_new(object, more);
  return object;
}

static json_t *released(json_t *report) {
  json_object_del(report, "loop");
  json_object_del(report, "loops");
  return report;
}

static json_t *in_helper(json_t *finding) {
  return with(finding, parse("{'location': {'file': '/src/util.py', 'line': 3, 'function': 'helper'}}"));
}

// It has moved from step() into helper().
static json_t *moved(const char *rule, double seconds, const char *former_rules) {
  json_t *finding =
      with(in_helper(fault(rule, 0, seconds)), parse("{'cause': 'finer', 'formerly': %s}", former_rules));
  FOR_EACH_ITEM(name, field(finding, "formerly"))
  with(name,
       parse("{'cause': 'some-cause', 'location': {'file': 'train.py', 'line': 5, 'function': 'step'}}"));
  return finding;
}

TEST(a_released_finding_accepts_all_its_parts) {
  json_t *baseline = RUN(.wall_s = 10, .findings = {fault("gpu-idle", 5, 3)});
  Gate gate = {.max_recoverable = -1, .baseline = baseline, .tolerance = 0.1};
#define PARTS(seconds)                                    \
  {fault("gpu-idle", 5, 1), moved("gpu-idle", 1, "[{}]"), \
   moved("slow-jit", seconds, "[{'rule': 'gpu-idle'}]")}
  assert_false(passes(gate, RUN(.wall_s = 10, .findings = PARTS(1))));
  released(baseline);
  assert_true(passes(gate, RUN(.wall_s = 10, .findings = PARTS(1))));
  assert_false(
      passes(gate, RUN(.wall_s = 10, .findings = {fault("gpu-idle", 5, 1), fault("gpu-idle", 9, 1)})));
  // A better fix may save more of the same run.
  gate.rules = parse("{'gpu-idle': {'*': true}}");
  assert_true(passes(gate, RUN(.wall_s = 10, .findings = PARTS(4))));
  assert_false(passes(gate, RUN(.wall_s = 13, .findings = PARTS(4))));
  json_decref(gate.rules);
  json_decref(baseline);
}

TEST(a_finding_may_absorb_several_released_ones) {
  json_t *baseline =
      released(RUN(.wall_s = 10, .findings = {fault("launch-bound", 5, 3), fault("hidden-sync", 5, 2)}));
  Gate gate = {.max_recoverable = -1, .baseline = baseline, .tolerance = 0.1};
  assert_true(passes(
      gate, RUN(.wall_s = 10.9, .findings = {moved("launch-bound", 5.9, "[{}, {'rule': 'hidden-sync'}]")})));
  json_decref(baseline);
}

TEST(only_a_released_note_is_known) {
  json_t *baseline = with(RUN(.wall_s = 10), json_pack("{s:[o]}", "notes", fault("hidden-sync", 5, 0.5)));
  Gate gate = {.max_recoverable = -1, .baseline = baseline, .tolerance = 0.1};
  assert_false(passes(gate, RUN(.wall_s = 10, .findings = {fault("hidden-sync", 5, 0.6)})));
  released(baseline);
  assert_true(passes(gate, RUN(.wall_s = 10, .findings = {fault("hidden-sync", 5, 0.6)})));
  assert_false(passes(gate, RUN(.wall_s = 10, .findings = {fault("hidden-sync", 5, 3)})));
  json_decref(baseline);
}

TEST(a_suppression_matches_one_whole_name) {
  const struct {
    const char *line;
    bool matches;
  } cases[] = {{"gpu-idle/some-cause train.py:5", true},
               {"slow-jit/finer in helper", true},
               {"gpu-idle/finer", false},
               {"gpu-idle util.py", false}};
  json_t *finding = moved("slow-jit", 1, "[{'rule': 'gpu-idle'}]");
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    Suppressions list = {0};
    assert_true(suppressions_parse("file", cases[i].line, strlen(cases[i].line), &list, &(Error){0}));
    assert_int_equal(suppressions_match(&list, finding), cases[i].matches);
    suppressions_free(&list);
  }
  json_decref(finding);
}

static bool passes_with_rules(const char *rules, Gate gate, json_t *report) {
  gate.rules = parse("%s", rules);
  bool passed = passes(gate, report);
  json_decref(gate.rules);
  return passed;
}

static json_t *on_busy_machine(void) {
  return RUN(.wall_s = 15,
             .findings = {with(fault("gpu-idle", 5, 5), parse("{'cause': 'no-core', 'blameless': true}"))});
}

TEST(a_blameless_finding_fails_only_by_its_cause) {
  json_t *baseline = RUN(.wall_s = 10);
  Gate gates[] = {{.max_recoverable = -1},
                  {.max_recoverable = 0.1},
                  {.max_recoverable = -1, .baseline = baseline, .tolerance = 0.1}};
  for (size_t i = 0; i < COUNT_OF(gates); i++) {
    assert_true(passes(gates[i], on_busy_machine()));
    assert_true(passes_with_rules("{'gpu-idle': {'*': true}}", gates[i], on_busy_machine()));
    assert_false(passes_with_rules("{'gpu-idle': {'no-core': true}}", gates[i], on_busy_machine()));
  }
  json_decref(baseline);
}

static json_t *with_opportunity(void) {
  return with(RUN(.wall_s = 10), json_pack("{s:[o]}", "opportunities", fault("slow-matmul", 5, 3)));
}

TEST(an_opportunity_fails_only_where_it_is_named) {
  const char *named = "{'slow-matmul': {'*': true}}";
  Gate gate = {.max_recoverable = -1, .tolerance = 0.1};
  assert_true(passes(gate, with_opportunity()));
  assert_true(passes_with_rules("{'slow-matmul': {'other': true}}", gate, with_opportunity()));
  assert_false(passes_with_rules(named, gate, with_opportunity()));
  assert_false(passes_with_rules(named, (Gate){.max_recoverable = 0.2}, with_opportunity()));
  json_t *baseline = with_opportunity();
  gate.baseline = baseline;
  assert_true(passes_with_rules(named, gate, with_opportunity()));
  json_decref(baseline);
}

static json_t *looping(int steps, double step_s, int operations) {
  json_t *loop = parse("{'steps': %d, 'step_s': %f, 'step_operations': %d}", steps, step_s, operations);
  return with(RUN(.wall_s = steps * step_s), json_pack("{s:O,s:[o]}", "loop", loop, "loops", loop));
}

TEST(steps_of_another_kind_are_not_compared) {
  json_t *baseline = looping(10000, 0.001, 1);
  Gate gate = {.max_recoverable = -1, .baseline = baseline, .tolerance = 0.1};
  assert_true(passes(gate, looping(10, 0.5, 1000)));
  assert_false(passes(gate, looping(10, 2, 1000)));
  assert_false(passes(gate, looping(1000, 0.002, 1)));
  json_decref(baseline);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(findings_pair_across_shifted_lines),
      cmocka_unit_test(what_was_not_checked_is_not_fixed),
      cmocka_unit_test(lines_pair_by_order_and_work_in_another_checkout),
      cmocka_unit_test(a_limit_on_time_excuses_no_wrong_result),
      cmocka_unit_test(a_baseline_passes_what_it_has_itself),
      cmocka_unit_test(a_released_finding_accepts_all_its_parts),
      cmocka_unit_test(a_finding_may_absorb_several_released_ones),
      cmocka_unit_test(only_a_released_note_is_known),
      cmocka_unit_test(a_suppression_matches_one_whole_name),
      cmocka_unit_test(a_blameless_finding_fails_only_by_its_cause),
      cmocka_unit_test(an_opportunity_fails_only_where_it_is_named),
      cmocka_unit_test(steps_of_another_kind_are_not_compared),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
