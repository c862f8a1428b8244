// Analyzes a timeline, and checks what was found.
#include <math.h>

#include "analyzer/util/fields.h"
#include "tests/unit/support/timeline_state.h"
#include "tests/unit/support/unit.h"

static Trace *trace_of(Timeline *timeline) {
  Error error = {0};
  if (!timeline->trace) timeline->trace = trace_open(timeline_path(timeline), &(TraceOptions){0}, &error);
  assert_string_equal(error.message, "");
  return timeline->trace;
}

const Model *timeline_model(Timeline *timeline) {
  Error error = {0};
  if (!timeline->model) timeline->model = model_load(trace_of(timeline), &(ModelOptions){0}, &error);
  assert_string_equal(error.message, "");
  return timeline->model;
}

json_t *timeline_report_with(Timeline *timeline, AnalysisOptions options) {
  Error error;
  json_decref(timeline->report);
  return timeline->report = analyze_process(trace_of(timeline), &options, &error);
}

json_t *timeline_report(Timeline *timeline) {
  if (!timeline->report) timeline_report_with(timeline, (AnalysisOptions){0});
  assert_non_null(timeline->report);
  return timeline->report;
}

json_t *report_entry(json_t *report, const char *list, const char *rule) {
  FOR_EACH_ITEM(entry, field(report, list)) {
    if (field_is(entry, "rule", rule)) return entry;
  }
  return NULL;
}

double number_at(json_t *object, const char *key) { return field_number(object, key); }
const char *text_at(json_t *object, const char *key) { return field_text(object, key); }

static void expect_of_report(json_t *report, bool held, const char *expectation) {
  if (held) return;
  static const char *const LISTS[] = {"findings", "notes"};
  for (size_t i = 0; i < COUNT_OF(LISTS); i++) {
    FOR_EACH_ITEM(entry, field(report, LISTS[i])) {
      print_error("%s: %s/%s at line %lld saves %g s: %s\n", LISTS[i], field_text(entry, "rule"),
                  field_text(entry, "cause"), field_int(field(entry, "location"), "line"),
                  field_number(entry, "recoverable_s"), field_text(entry, "summary"));
    }
  }
  assert_string_equal(expectation, "");
}

double accounted(json_t *report, const char *cause) {
  double total = 0;
  FOR_EACH_ITEM(row, field(report, "time")) {
    if (!cause || field_is(row, "cause", cause)) total += field_number(row, "seconds");
  }
  return total;
}

json_t *expect_finding(Timeline *timeline, const char *rule, const char *cause, int line, int64_t saving) {
  json_t *report = timeline_report(timeline), *finding = json_array_get(field(report, "findings"), 0);
  expect_of_report(report, field_is(finding, "rule", rule), rule);
  expect_of_report(report, field_is(finding, "cause", cause), cause);
  expect_of_report(report, field_int(field(finding, "location"), "line") == line, "another line");
  double error = fabs(field_number(finding, "recoverable_s") - to_seconds(saving));
  expect_of_report(report, saving ? error <= 0.1 * to_seconds(saving) : !field(finding, "recoverable_s"),
                   "another saving");
  expect_of_report(report, *field_text(finding, "summary") && *field_text(finding, "fix"),
                   "a summary and a fix");
  return finding;
}

void expect_quiet(Timeline *timeline) {
  json_t *report = timeline_report(timeline);
  expect_of_report(report, field_count(report, "findings") == 0, "no finding");
}

int timeline_set_up(void **state) {
  *state = timeline_new();
  return 0;
}

int timeline_tear_down(void **state) {
  timeline_free(*state);
  return 0;
}
