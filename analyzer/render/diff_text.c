#include "analyzer/render/diff_text.h"

#include <math.h>
#include <stdlib.h>

#include "analyzer/job/words.h"
#include "analyzer/util/fields.h"

enum { MOST_ROWS = 5 };
static const double LEAST_SHARE = 0.005;  // of the run or step: a smaller change is noise

static ShortText time_of(const json_t *object, const char *key) {
  return human_seconds(field_number(object, key));
}

static Words change_words(double seconds) {
  return words("%s%s", seconds < 0 ? "-" : "+", human_seconds(fabs(seconds)).text);
}

static Words values_words(const json_t *values) {
  Words list = words("%s", values ? "" : "none");
  FOR_EACH_ITEM(value, (json_t *)values)
  list = words("%s%s%s", list.text, value_index ? ", " : "", json_string_value(value));
  return list;
}

static void write_rows(Document *document, const char *title, const char *alignment, FitColumn *columns,
                       json_t *rows) {
  document_heading(document, title);
  document_ranked_table(document, alignment, columns, rows);
}

// "from 83 ms to 16 ms: 67 ms (81%) shorter"
static Words span_words(const json_t *pair, const char *key) {
  const json_t *before = field(pair, "before"), *after = field(pair, "after");
  double was = field_number(before, key), saved = was - field_number(after, key);
  Words change = words("%s (%s) %s", human_seconds(fabs(saved)).text, percent_words(fabs(saved), was).text,
                       saved < 0 ? "longer" : "shorter");
  return words("from %s to %s: %s", time_of(before, key).text, time_of(after, key).text,
               fabs(saved) <= LEAST_SHARE * was ? "no real change" : change.text);
}

static const json_t *longest_loop_in(const json_t *diff, const char *side) {
  return field(json_array_get(field(diff, "loops"), 0), side);
}

static void write_loop(Document *document, const json_t *loop) {
  const json_t *before = field(loop, "before"), *after = field(loop, "after");
  size_t width = document->markdown ? 0 : stream_columns(document->out);
  char *place = without_middle(at_words(field(after, "location")).text, width ? width : SIZE_MAX);
  document_paragraph(document, STYLE_BOLD, "A step%s went %s.", place, span_words(loop, "step_s").text);
  free(place);
  if (field(loop, "predicted_saving_s"))
    document_point(document, STYLE_PLAIN, "Predicted saving: %s a step. Achieved: %s.",
                   time_of(loop, "predicted_saving_s").text, time_of(loop, "achieved_saving_s").text);
  if (field(after, "gpu_step_s") && field_number(before, "gpu_step_s") > 0)
    document_point(document, STYLE_PLAIN, "Its GPU work went from %s to %s.",
                   time_of(before, "gpu_step_s").text, time_of(after, "gpu_step_s").text);
}

static void write_lengths(Document *document, const json_t *diff) {
  document_paragraph(document, STYLE_PLAIN, "The run went from %s with %s steps to %s with %s.",
                     time_of(field(diff, "before"), "wall_s").text,
                     human_count(field_int(longest_loop_in(diff, "before"), "steps")).text,
                     time_of(field(diff, "after"), "wall_s").text,
                     human_count(field_int(longest_loop_in(diff, "after"), "steps")).text);
}

static void write_run(Document *document, const json_t *diff) {
  const json_t *before = field(diff, "before"), *after = field(diff, "after");
  double saved = field_number(diff, "achieved_saving_s");
  document_paragraph(document, field_count(diff, "loops") ? STYLE_PLAIN : STYLE_BOLD, "The run went %s.",
                     span_words(diff, "wall_s").text);
  double steady_saved = field_number(before, "steady_s") - field_number(after, "steady_s");
  Words steady = words("%s", "");
  if (fabs(steady_saved - saved) > 0.1 * fabs(saved))
    steady =
        words(", or %s apart from start-up, waiting for input and tracing", human_seconds(steady_saved).text);
  if (field(diff, "predicted_saving_s"))
    document_point(document, STYLE_PLAIN, "Predicted saving: %s. Achieved: %s%s.",
                   time_of(diff, "predicted_saving_s").text, human_seconds(saved).text, steady.text);
  if (field(before, "gpu_busy_s") && field(after, "gpu_busy_s") && field_number(before, "gpu_busy_s") > 0)
    document_point(document, STYLE_PLAIN, "GPU work went from %s to %s.", time_of(before, "gpu_busy_s").text,
                   time_of(after, "gpu_busy_s").text);
}

// A change of compiler is named beside the change that it most likely explains.
static void write_compile_time(Document *document, const json_t *diff) {
  if (!field_count(diff, "compiles")) return;
  Words versions = words("%s", "");
  FOR_EACH_ITEM(fact, field(diff, "setup")) {
    if ((field_is(fact, "name", "NVRTC") || field_is(fact, "name", "nvJitLink")) && field(fact, "before") &&
        field(fact, "after"))
      versions = words("%s, and %s from %s to %s", versions.text, field_text(fact, "name"),
                       values_words(field(fact, "before")).text, values_words(field(fact, "after")).text);
  }
  document_point(document, STYLE_PLAIN, "Compile time went from %s to %s%s.",
                 time_of(field(diff, "before"), "compile_s").text,
                 time_of(field(diff, "after"), "compile_s").text, versions.text);
}

// A run that crashed early is shorter too.
static void write_caveats(Document *document, const json_t *run, const char *which) {
  if (field_is(run, "status", "empty"))
    document_point(document, STYLE_RED, "%s: the GPU was given no work.", which);
  FOR_EACH_ITEM(alert, field(run, "alerts"))
  document_point(document, STYLE_YELLOW, "%s: %s", which, field_text(alert, "text"));
}

static Words finding_cost(const json_t *diff, const json_t *change, const char *side) {
  const json_t *finding = field(change, side);
  if (!finding) return words("-");
  if (field_true(finding, "wrong_results")) return words("wrong results");
  if (field(diff, "step") && field_true(change, "each_step"))
    return words("~%s/step", time_of(finding, "step_recoverable_s").text);
  return field(finding, "recoverable_s") ? words("~%s", time_of(finding, "recoverable_s").text)
                                         : words("found");
}

static const json_t *latest(const json_t *pair) {
  return field(pair, field(pair, "after") ? "after" : "before");
}

static Words moved_place(const json_t *pair) {
  const json_t *was = field(field(pair, "before"), "location"), *is = field(latest(pair), "location");
  if (!field(was, "line") || field_int(was, "line") == field_int(is, "line")) return place_words(is);
  return words("%s (was line %lld)", place_words(is).text, field_int(was, "line"));
}

static void write_findings(Document *document, const json_t *diff, const char *list, const char *title) {
  if (!field_count(diff, list)) return;
  json_t *rows = json_array();
  TABLE_ROW(rows, "change", "before", "after", "rule", "line");
  FOR_EACH_ITEM(change, field(diff, list)) {
    TABLE_ROW(rows, field_text(change, "change"), finding_cost(diff, change, "before").text,
              finding_cost(diff, change, "after").text,
              words("%s (%s)", field_text(latest(change), "rule"), field_text(latest(change), "cause")).text,
              moved_place(change).text);
  }
  FitColumn columns[] = {{.rank = 0},
                         {.rank = 2},
                         {.rank = 2},
                         {.fitting = FIT_WRAP, .share = 0.28},
                         {.fitting = FIT_WRAP, .rank = 1}};
  write_rows(document, title, "lrrll", columns, rows);
}

// The length of the whole words with which both begin.
static size_t shared_words(const char *a, const char *b) {
  size_t length = 0;
  for (size_t i = 0; a[i] && a[i] == b[i]; i++) {
    if (a[i] == ' ') length = i;
  }
  return length;
}

static void write_setup(Document *document, const json_t *diff) {
  if (!field_count(diff, "setup")) return;
  json_t *rows = json_array();
  TABLE_ROW(rows, "what", "before", "after");
  FOR_EACH_ITEM(fact, field(diff, "setup")) {
    Words before = values_words(field(fact, "before")), after = values_words(field(fact, "after"));
    size_t shared = field_is(fact, "name", "command") ? shared_words(before.text, after.text) : 0;
    const char *gap = shared ? "..." : "";
    TABLE_ROW(rows, field_text(fact, "name"), words("%s%.100s", gap, before.text + shared).text,
              words("%s%.100s", gap, after.text + shared).text);
  }
  FitColumn columns[] = {
      {.fitting = FIT_WRAP, .share = 0.28}, {.fitting = FIT_WRAP, .rank = 1}, {.fitting = FIT_WRAP}};
  write_rows(document, "Differences in the set-up", "lll", columns, rows);
}

// The count in a mean step need not be whole.
static Words count_words(const json_t *row) {
  double count = field_number(row, "count");
  return count < 10 ? words("%.2g", count) : words("%s", human_count(llround(count)).text);
}

static void write_table(Document *document, const json_t *diff, const char *key, const char *title,
                        bool all) {
  const json_t *step = field(diff, "step");
  double least = LEAST_SHARE * (step ? field_number(longest_loop_in(diff, "before"), "step_s")
                                     : field_number(field(diff, "before"), "wall_s"));
  json_t *rows = json_array();
  TABLE_ROW(rows, "change", "before", "after", "count", "name");
  FOR_EACH_ITEM(pair, field(step ? step : diff, key)) {
    double change = field_number(pair, "change_s");
    if (!all && (pair_index == MOST_ROWS || fabs(change) <= least)) break;
    const json_t *before = field(pair, "before"), *after = field(pair, "after");
    Words count = count_words(before);
    if (strcmp(count.text, count_words(after).text) != 0)
      count = words("%s to %s", count.text, count_words(after).text);
    Words name =
        field(latest(pair), "name") ? kernel_words(field_text(latest(pair), "name")) : moved_place(pair);
    TABLE_ROW(rows, change_words(change).text, before ? time_of(before, "seconds").text : "-",
              after ? time_of(after, "seconds").text : "-", count.text, name.text);
  }
  if (json_array_size(rows) == 1) {
    json_decref(rows);
    return;
  }
  FitColumn columns[] = {{.rank = 0},
                         {.rank = 1},
                         {.rank = 1},
                         {.rank = 2},
                         {.fitting = strcmp(key, "lines") ? FIT_NAME : FIT_WRAP, .share = 0.38}};
  write_rows(document, words("%s%s", title, step ? ", for one step" : "").text, "rrrrl", columns, rows);
}

static Words pass_change(const json_t *pair, const char *key) {
  double change = field_number(field(pair, "after"), key) - field_number(field(pair, "before"), key);
  return change != 0 ? change_words(change) : words("-");
}

static void write_layers(Document *document, const json_t *diff, bool all) {
  const json_t *layers = field(diff, "gpu_time");
  double whole = 0;
  FOR_EACH_ITEM(pair, field(layers, "operators")) whole += field_number(field(pair, "before"), "seconds");
  json_t *rows = json_array();
  TABLE_ROW(rows, "change", "before", "after", "of it backward", "operator");
  FOR_EACH_ITEM(pair, field(layers, "operators")) {
    double change = field_number(pair, "change_s");
    if (!all && (pair_index == MOST_ROWS || fabs(change) <= LEAST_SHARE * whole)) break;
    const json_t *before = field(pair, "before"), *after = field(pair, "after");
    TABLE_ROW(rows, change_words(change).text, before ? time_of(before, "seconds").text : "-",
              after ? time_of(after, "seconds").text : "-", pass_change(pair, "backward_s").text,
              field_text(latest(pair), "name"));
  }
  FitColumn columns[] = {
      {.rank = 0}, {.rank = 1}, {.rank = 1}, {.rank = 2}, {.fitting = FIT_NAME, .share = 0.38}};
  if (json_array_size(rows) > 1)
    write_rows(document,
               words("GPU time by operator%s", field_true(layers, "each_step") ? ", for one step" : "").text,
               "rrrrl", columns, rows);
  else
    json_decref(rows);
}

void write_diff(Document *document, const json_t *diff, bool all) {
  FOR_EACH_ITEM(loop, field(diff, "loops")) write_loop(document, loop);
  if (field_true(field(diff, "before"), "partial") || field_true(field(diff, "after"), "partial"))
    document_paragraph(document, STYLE_PLAIN,
                       "The runs' lengths are not compared, since not all of both was judged.");
  else
    (field(diff, "step") ? write_lengths : write_run)(document, diff);
  write_compile_time(document, diff);
  write_caveats(document, field(diff, "before"), "Before");
  write_caveats(document, field(diff, "after"), "After");
  if (!field_count(diff, "findings")) document_paragraph(document, STYLE_PLAIN, "Neither run has a finding.");
  write_findings(document, diff, "findings", "Findings");
  write_findings(document, diff, "opportunities", "Ways to shorten the GPU's work");
  write_setup(document, diff);
  write_layers(document, diff, all);
  write_table(document, diff, "lines", "Time by source line", all);
  write_table(document, diff, "kernels", "GPU time by kernel, graph or copy", all);
  write_table(document, diff, "apis", "Time in CUDA calls", all);
  write_table(document, diff, "compiles", "Time in compiles", all);
}
