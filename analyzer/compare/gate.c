#include "analyzer/compare/gate.h"

#include <math.h>

#include "analyzer/compare/diff.h"
#include "analyzer/job/words.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/text.h"

static const double LEAST_REGRESSION_SECONDS = 0.02;

typedef struct {
  const Gate *gate;
  json_t *counted;  // the findings of chosen rules that are not suppressed
  json_t *reasons, *failing;
} Judgement;

static bool holds(json_t *array, const json_t *wanted) {
  FOR_EACH_ITEM(item, array) {
    if (item == wanted) return true;
  }
  return false;
}

static void blame(Judgement *judgement, json_t *finding) {
  if (!holds(judgement->failing, finding)) json_array_append(judgement->failing, finding);
}

static void add_reason(Judgement *judgement, json_t *reason) {
  json_array_append_new(judgement->reasons, reason);
}

static void judge_evidence(Judgement *judgement, const json_t *report) {
  if (field_is(report, "status", "empty"))
    add_reason(judgement, json_text("There is no CUDA work to check."));
  FOR_EACH_ITEM(alert, field(report, "alerts")) {
    if (field_is(alert, "kind", "unreadable") ||
        (field_true(alert, "failure") && !field_is(alert, "kind", "error")))
      add_reason(judgement, json_text(field_text(alert, "text")));
  }
  FOR_EACH_ITEM(check, field(report, "not_checked")) {
    if (field(judgement->gate->rules, field_text(check, "rule")))
      add_reason(judgement, json_formatted("%s could not be checked: %s", field_text(check, "rule"),
                                           field_text(check, "reason")));
  }
}

// A limit on time excuses no wrong result, and a baseline only those that it has too.
static void judge_findings(Judgement *judgement) {
  if (judgement->gate->baseline) return;
  FOR_EACH_ITEM(finding, judgement->counted) {
    if (judgement->gate->max_recoverable < 0 || field_true(finding, "wrong_results"))
      blame(judgement, finding);
  }
  size_t count = json_array_size(judgement->failing);
  if (count) add_reason(judgement, json_formatted("It has %zu finding%s.", count, count == 1 ? "" : "s"));
}

static void judge_share(Judgement *judgement, const json_t *report) {
  double limit = judgement->gate->max_recoverable, wall = field_number(report, "wall_s"), sum = 0;
  FOR_EACH_ITEM(finding, judgement->counted) sum += field_number(finding, "recoverable_s");
  double total = field_number(report, "recoverable_s");
  double recoverable =
      json_array_size(judgement->counted) == field_count(report, "findings") ? total : fmin(sum, total);
  if (limit < 0 || recoverable <= limit * wall) return;
  add_reason(judgement, json_formatted("%.1f%% of the run can be recovered; the limit is %g%%.",
                                       100 * recoverable / wall, 100 * limit));
  FOR_EACH_ITEM(finding, judgement->counted) {
    if (field_number(finding, "recoverable_s") > 0) blame(judgement, finding);
  }
}

static bool grew(const Gate *gate, double before, double after) {
  return after - before > fmax(LEAST_REGRESSION_SECONDS, gate->tolerance * steady_seconds(gate->baseline));
}

static void judge_regression(Judgement *judgement, const json_t *report) {
  const Gate *gate = judgement->gate;
  json_t *diff = diff_reports(gate->baseline, report);
  FOR_EACH_ITEM(change, field(diff, "findings")) {
    json_t *before = field(change, "before"), *after = field(change, "after");
    double was = field_number(before, "recoverable_s"), is = field_number(after, "recoverable_s");
    if (!holds(judgement->counted, after) || (before && !grew(gate, was, is))) continue;
    Words what = words("%s%s", field_text(after, "rule"), at_words(field(after, "location")).text);
    add_reason(judgement, before ? json_formatted("%s grew from %s to %s.", what.text,
                                                  human_seconds(was).text, human_seconds(is).text)
                                 : json_formatted("%s is new.", what.text));
    blame(judgement, after);
  }
  json_decref(diff);
  double was = steady_seconds(gate->baseline), is = steady_seconds(report);
  if (!json_object_size(gate->rules) && grew(gate, was, is))
    add_reason(judgement,
               json_formatted("Apart from start-up, the run grew from %s to %s; the tolerance is %g%%.",
                              human_seconds(was).text, human_seconds(is).text, 100 * gate->tolerance));
}

json_t *gate_judge(Gate *gate, const json_t *report) {
  Judgement judgement = {gate, json_array(), json_array(), json_array()};
  int accepted = 0;
  FOR_EACH_ITEM(finding, field(report, "findings")) {
    bool suppressed = suppressions_match(&gate->suppressions, finding);
    if (json_object_size(gate->rules) && !field(gate->rules, field_text(finding, "rule"))) continue;
    accepted += suppressed;
    if (!suppressed) json_array_append(judgement.counted, finding);
  }
  judge_evidence(&judgement, report);
  judge_findings(&judgement);
  judge_share(&judgement, report);
  if (gate->baseline) judge_regression(&judgement, report);
  json_decref(judgement.counted);
  return json_pack("{s:o,s:o,s:i}", "reasons", judgement.reasons, "findings", judgement.failing, "accepted",
                   accepted);
}
