#include "analyzer/compare/diff.h"

#include <math.h>

#include "analyzer/compare/lines.h"
#include "analyzer/job/group.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"

// A finding has changed when its cost has by both of these.
static const double LEAST_CHANGE_SHARE = 0.2, LEAST_CHANGE_SECONDS = 0.02;

double steady_seconds(const json_t *report) {
  return field_number(report, "wall_s") - process_time(report, "start-up") -
         process_time(report, "outside-input") - process_time(report, "tracing");
}

static bool same(const json_t *a, const json_t *b, const char *key) {
  return field_is(a, key, field_text(b, key));
}

// 0 for two findings that are not the same fault; more, the more they have in common.
static double likeness(const json_t *a, const json_t *b) {
  const json_t *here = field(a, "location"), *there = field(b, "location");
  bool file = !strcmp(path_name(field_text(here, "file")), path_name(field_text(there, "file")));
  if (!same(a, b, "rule") || !same(here, there, "function")) return 0;
  if (!file && field(here, "file") && field(there, "file")) return 0;
  double distance = fabs(field_number(here, "line") - field_number(there, "line"));
  return 1 + 4 * same(a, b, "cause") + 2 * (field_int(a, "count") == field_int(b, "count")) +
         1 / (2 + distance);
}

static json_t *finding_change(const json_t *before, const json_t *after) {
  const char *change = !after ? "fixed" : !before ? "new" : "same";
  double was = field_number(before, "recoverable_s"),
         difference = fabs(field_number(after, "recoverable_s") - was);
  if (before && after &&
      (!same(before, after, "cause") || difference > fmax(LEAST_CHANGE_SECONDS, LEAST_CHANGE_SHARE * was)))
    change = "changed";
  return json_pack("{s:s,s:O?,s:O?}", "change", change, "before", before, "after", after);
}

// Pairs the most alike first.
static json_t *diff_findings(json_t *before, json_t *after) {
  json_t *changes = json_array(), *old = json_array(), *new = json_array();
  json_array_extend(old, before);
  json_array_extend(new, after);
  for (;;) {
    double best = 0;
    size_t best_old = 0, best_new = 0;
    FOR_EACH_ITEM(a, old) FOR_EACH_ITEM(b, new) {
      if (likeness(a, b) <= best) continue;
      best = likeness(a, b);
      best_old = a_index;
      best_new = b_index;
    }
    if (best == 0) break;
    json_array_append_new(changes,
                          finding_change(json_array_get(old, best_old), json_array_get(new, best_new)));
    json_array_remove(old, best_old);
    json_array_remove(new, best_new);
  }
  FOR_EACH_ITEM(finding, old) json_array_append_new(changes, finding_change(finding, NULL));
  FOR_EACH_ITEM(finding, new) json_array_append_new(changes, finding_change(NULL, finding));
  json_decref(old);
  json_decref(new);
  return changes;
}

// Pairs rows as objects of {before, after}, where either may be absent.
static json_t *pair_by_name(json_t *before, json_t *after) {
  json_t *by_name = json_object();
  FOR_EACH_ITEM(row, before) json_object_set(field_object(by_name, field_text(row, "name")), "before", row);
  FOR_EACH_ITEM(row, after) json_object_set(field_object(by_name, field_text(row, "name")), "after", row);
  json_t *pairs = object_values(by_name);
  json_decref(by_name);
  return pairs;
}

static json_t *diff_table(const json_t *before, const json_t *after, const char *table) {
  json_t *old = field(field(before, "totals"), table), *new = field(field(after, "totals"), table);
  json_t *pairs = strcmp(table, "lines") ? pair_by_name(old, new) : pair_lines(old, new);
  FOR_EACH_ITEM(pair, pairs) {
    double change =
        field_number(field(pair, "after"), "seconds") - field_number(field(pair, "before"), "seconds");
    field_copy(pair, pair, "before");
    field_copy(pair, pair, "after");
    json_object_set_new(pair, "change_s", json_real(change));
    json_object_set_new(pair, "size", json_real(fabs(change)));
  }
  sort_by_field(pairs, "size");
  FOR_EACH_ITEM(pair, pairs) json_object_del(pair, "size");
  return pairs;
}

static json_t *diff_setup(const json_t *before, const json_t *after) {
  json_t *changes = json_array(), *keys = json_object();
  json_t *old = field(before, "setup"), *new = field(after, "setup");
  json_object_update(keys, old);
  json_object_update(keys, new);
  FOR_EACH_FIELD(key, values, keys) {
    if (!json_equal(field(old, key), field(new, key)))
      json_array_append_new(changes, json_pack("{s:s,s:O?,s:O?}", "name", key, "before", field(old, key),
                                               "after", field(new, key)));
  }
  json_decref(keys);
  return changes;
}

static json_t *side(const json_t *report) {
  json_t *summary = json_object();
  static const char *const keys[] = {"status", "wall_s", "gpu_busy_s", "recoverable_s", "alerts"};
  for (size_t i = 0; i < COUNT_OF(keys); i++) field_copy(summary, report, keys[i]);
  json_object_set_new(summary, "steady_s", json_real(steady_seconds(report)));
  double compiling = 0;
  FOR_EACH_ITEM(row, field(field(report, "totals"), "compiles")) compiling += field_number(row, "seconds");
  json_object_set_new(summary, "compile_s", json_real(compiling));
  return summary;
}

// A finding that the second run could not have shown is not known to be fixed.
static void mark_unchecked(json_t *changes, const json_t *after) {
  FOR_EACH_ITEM(change, changes) {
    if (!field_is(change, "change", "fixed")) continue;
    bool unchecked = field_is(after, "status", "empty");
    FOR_EACH_ITEM(check, field(after, "not_checked"))
    unchecked |= same(check, field(change, "before"), "rule");
    if (unchecked) json_object_set_new(change, "change", json_string("unchecked"));
  }
}

static json_t *predicted_saving(const json_t *before, const json_t *after, json_t *changes) {
  FOR_EACH_ITEM(change, changes) {
    double was = field_number(field(change, "before"), "recoverable_s");
    bool shrank =
        field_is(change, "change", "changed") && field_number(field(change, "after"), "recoverable_s") < was;
    if (!shrank && !(field_is(change, "change", "fixed") && was > 0)) continue;
    double remaining = 0;
    FOR_EACH_ITEM(other, changes) {
      if (field(other, "before")) remaining += field_number(field(other, "after"), "recoverable_s");
    }
    return json_real(fmax(
        0, field_number(before, "recoverable_s") - fmin(remaining, field_number(after, "recoverable_s"))));
  }
  return json_null();
}

json_t *diff_reports(const json_t *before, const json_t *after) {
  json_t *findings = diff_findings(field(before, "findings"), field(after, "findings"));
  mark_unchecked(findings, after);
  json_t *diff =
      json_pack("{s:i,s:o,s:o,s:o,s:f,s:o,s:o}", "format", 1, "before", side(before), "after", side(after),
                "predicted_saving_s", predicted_saving(before, after, findings), "achieved_saving_s",
                field_number(before, "wall_s") - field_number(after, "wall_s"), "findings", findings, "setup",
                diff_setup(before, after));
  static const char *const tables[] = {"kernels", "apis", "compiles", "lines"};
  for (size_t i = 0; i < COUNT_OF(tables); i++)
    json_object_set_new(diff, tables[i], diff_table(before, after, tables[i]));
  return diff;
}
