// Weighs a finding by replaying its fix, and enters it in the report.
#include "analyzer/findings/occurrences.h"
#include "analyzer/findings/places.h"
#include "analyzer/util/fields.h"

// Less is not worth a note.
static const int64_t LEAST_NOTE = MILLISECOND;

typedef struct {
  int64_t ns;
  int64_t fixed_length;  // of the run with this fix and all earlier ones
} Saving;

// A fix is credited with what it saves alone, but not with what the earlier findings' fixes save too.
static Saving replay_fix(Analysis *analysis, const Edits *edits) {
  if (!edits->count) return (Saving){0, analysis->fixed_length};
  ARRAY_PUSH(analysis->fixes, *edits);
  int64_t together =
      replay_run(analysis->replay, REPLAY_UNTRACED, analysis->fixes.items, analysis->fixes.count);
  analysis->fixes.count--;
  int64_t saved = analysis->fixed_length - together;
  if (analysis->fixes.count && saved >= LEAST_NOTE)
    saved =
        earlier(saved, analysis->untraced_length - replay_run(analysis->replay, REPLAY_UNTRACED, edits, 1));
  // Work that is launched inside --from and --to may run long after.
  return (Saving){later(0, earlier(saved, intervals_length(&analysis->model->scope))), together};
}

int64_t analysis_saving(Analysis *analysis, const Edits *edits) { return replay_fix(analysis, edits).ns; }
int64_t analysis_threshold(const Analysis *analysis) { return analysis->threshold; }

void analysis_not_checked(Analysis *analysis, const char *reason) {
  json_array_append_new(analysis->not_checked,
                        json_pack("{s:s,s:o}", "rule", analysis->rule_name, "reason", json_text(reason)));
}

// In a short run, the few microseconds that each step of a healthy loop loses can pass the threshold, and are
// as large as the errors of the replay.
static double least_share_of_loop(int64_t saving) {
  return saving < 60 * MILLISECOND ? 0.45 : saving < SECOND / 2 ? 0.15 : 0;
}

static bool worth_acting_on(const Finding *finding, int64_t saving) {
  if (finding->weighing != WEIGH_BY_SAVING) return finding->weighing == WEIGH_FINDING;
  int64_t during = intervals_overlap(&finding->analysis->model->scope, finding->occurrences->extent);
  double share = finding->is_common ? least_share_of_loop(saving) : 0;
  return saving >= finding->analysis->threshold && (double)saving >= share * (double)during;
}

static void take_claims(const Finding *finding) {
  Analysis *analysis = finding->analysis;
  uint8_t owner =
      finding->weighing == WEIGH_START_UP ? OWNER_START_UP : (uint8_t)(OWNER_RULES + analysis->rule);
  for (uint32_t call = 1; finding->occurrences->claims && call < analysis->model->calls.count; call++) {
    if (finding_has_claimed(finding, call, false) && !analysis->call_owners[call])
      analysis->call_owners[call] = owner;
    if (finding_has_claimed(finding, call, true) && !analysis->gap_owners[call])
      analysis->gap_owners[call] = owner;
  }
}

static json_t *spans_json(const Finding *finding) {
  const Model *model = finding->analysis->model;
  json_t *spans = json_array();
  for (size_t i = 0; i < finding->occurrences->span_count; i++) {
    Interval span = finding->occurrences->spans[i];
    json_array_append_new(spans,
                          json_pack("[o,o]", moment_json(model, span.start), moment_json(model, span.end)));
  }
  return spans;
}

static json_t *finding_json(Finding *finding, const char *rule, json_t *recoverable) {
  const Analysis *analysis = finding->analysis;
  Trace *trace = analysis->model->trace;
  uint32_t stack = finding_stack(finding);
  const Frame *frame = &finding->frame;
  finding_sort_spans(finding);
  json_t *entry = json_pack("{s:s,s:s,s:o,s:o,s:o,s:I,s:b,s:b}", "rule", rule, "cause", finding->cause,
                            "summary", json_text(finding->summary), "fix", json_text(finding->fix),
                            "recoverable_s", recoverable, "count", (json_int_t)finding->count,
                            "wrong_results", finding->wrong_results, "always_shown", finding->always_shown);
  json_object_set_new(
      entry, "location",
      frame->function || frame->file || frame->binary ? frame_location(frame) : site_location(trace, stack));
  json_object_set(entry, "related", finding->related);
  json_object_set_new(entry, "stack", stack_frames(trace, stack));
  json_object_set_new(entry, "range",
                      range_holding(analysis, finding->occurrences->spans, finding->occurrences->span_count));
  json_object_set_new(entry, "spans", spans_json(finding));
  json_object_set(entry, "evidence", finding->evidence);
  json_object_set(entry, "picture", finding->picture ? finding->picture : json_null());
  return entry;
}

static void enter(Finding *finding) {
  Analysis *analysis = finding->analysis;
  const Model *model = analysis->model;
  Saving saving = replay_fix(analysis, &finding->edits);
  bool is_finding = worth_acting_on(finding, saving.ns), timed = finding->edits.count > 0;
  bool negligible = !is_finding && timed && saving.ns < LEAST_NOTE && !finding->always_shown;
  if (is_finding || finding->weighing == WEIGH_START_UP || !(negligible || finding->yields_as_note))
    take_claims(finding);
  if (negligible) return;
  // Without GPU times, the replay cannot tell how much of the cost is hidden behind GPU work.
  if (timed && model->work_count && !model->timed_work_count)
    json_object_set_new(finding->evidence, "saving_is_upper_bound", json_true());

  json_array_append_new(
      is_finding ? analysis->findings : analysis->notes,
      finding_json(finding, analysis->rule_name, timed ? seconds_json(saving.ns) : json_null()));
  if (!is_finding || !timed) return;
  ARRAY_PUSH(analysis->fixes, finding->edits);
  finding->edits = (Edits){0};
  analysis->fixed_length = saving.fixed_length;
}

void finding_submit(Finding *finding) {
  if (finding->count) enter(finding);
  finding_discard(finding);
}
