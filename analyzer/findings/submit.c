// Weighs a finding by replaying its fix, and enters it in the report.
#include "analyzer/findings/former_names.h"
#include "analyzer/findings/occurrences.h"
#include "analyzer/findings/places.h"
#include "analyzer/util/fields.h"

// Less is not worth a note, or a finding that happens once.
static const int64_t LEAST_NOTE = MILLISECOND, LEAST_ONE_OFF = 20 * MILLISECOND;
static const double LEAST_SHARE = 0.07;
// Every healthy loop loses a little to the common faults, and the replay errs by as much. So a saving counts
// only beyond this much more of the loop, or of each long step.
static const double DOUBTFUL_SHARE = 0.08;
static const int64_t DOUBTFUL_EACH_STEP = 1500 * MICROSECOND;

typedef struct {
  Lengths saved;
  Lengths fixed;  // with this fix and all earlier ones
} Saving;

// A fix is credited with what it saves alone, but not with what the earlier findings' fixes save too.
static Saving replay_fix(Analysis *analysis, const Edits *edits) {
  Saving saving = {.fixed = analysis->fixed};
  if (!edits->count) return saving;
  ARRAY_PUSH(analysis->fixes, *edits);
  Lengths alone = saving.fixed =
      replay_lengths(analysis->replay, REPLAY_UNTRACED, analysis->fixes.items, analysis->fixes.count);
  analysis->fixes.count--;
  if (analysis->fixes.count && analysis->fixed.of[0] - saving.fixed.of[0] >= LEAST_NOTE)
    alone = replay_lengths(analysis->replay, REPLAY_UNTRACED, edits, 1);
  for (uint32_t loop = 0; loop <= analysis->model->main_loop_count; loop++) {
    int64_t saved = earlier(analysis->fixed.of[loop] - saving.fixed.of[loop],
                            analysis->untraced.of[loop] - alone.of[loop]);
    // Work that is launched inside --from and --to may run long after.
    saving.saved.of[loop] =
        later(0, earlier(saved, loop ? earlier(saving.saved.of[0], untraced_time(analysis, loop))
                                     : intervals_length(&analysis->model->scope)));
  }
  return saving;
}

int64_t analysis_saving(Analysis *analysis, const Edits *edits) {
  return replay_fix(analysis, edits).saved.of[0];
}

static int64_t threshold_in(const Analysis *analysis, uint32_t loop) {
  if (loop_is_brief(analysis->model, loop))
    return later(LEAST_ONE_OFF, (int64_t)(LEAST_SHARE * (double)analysis->working.of[0]));
  return (int64_t)(LEAST_SHARE * (double)analysis->working.of[loop]);
}

int64_t analysis_threshold(const Analysis *analysis) {
  return threshold_in(analysis, longest_loop(analysis->model));
}

bool analysis_has_found(const Analysis *analysis, const char *cause) {
  FOR_EACH_ITEM(finding, analysis->findings) {
    if (field_is(finding, "cause", cause)) return true;
  }
  return false;
}

void analysis_not_checked(Analysis *analysis, const char *reason) {
  json_array_append_new(analysis->not_checked,
                        json_pack("{s:s,s:o}", "rule", analysis->rule_name, "reason", json_text(reason)));
}

// The loop that the fix gains most in; 0 for a one-off.
static uint32_t loop_of(const Finding *finding, const Saving *saving) {
  const Model *model = finding->analysis->model;
  if (finding->weighing == WEIGH_START_UP || !finding_recurs(finding)) return 0;
  uint32_t best = model->steps.items[finding->occurrences->tally.last_step].loop;
  for (uint32_t loop = 1; loop <= model->main_loop_count; loop++)
    if (saving->saved.of[loop] > saving->saved.of[best]) best = loop;
  return best;
}

// Such a loop gets shorter by the share of their lives that its threads are spared. Returns what that adds.
static int64_t add_threads_saving(const Finding *finding, uint32_t loop, Saving *saving) {
  const Model *model = finding->analysis->model;
  int64_t lives = 0;
  for (uint32_t thread = 1; loop && finding->spared_to_threads && thread < model->threads.count; thread++) {
    const Indexes *calls = &model->threads.items[thread].calls;
    if (thread_is_a_step(model, thread))
      lives +=
          model->calls.items[calls->items[calls->count - 1]].end - model->calls.items[calls->items[0]].start;
  }
  if (lives <= model->loops.items[loop].time) return 0;
  double share = (double)earlier(finding->spared_to_threads, lives) / (double)lives;
  int64_t added =
      later(0, (int64_t)(share * (double)finding->analysis->working.of[loop]) - saving->saved.of[loop]);
  saving->saved.of[0] += added;
  saving->saved.of[loop] += added;
  return added;
}

static bool worth_acting_on(const Finding *finding, const Saving *saving, uint32_t loop) {
  if (finding->weighing != WEIGH_BY_SAVING && finding->weighing != WEIGH_OPPORTUNITY)
    return finding->weighing == WEIGH_FINDING;
  const Analysis *analysis = finding->analysis;
  if (loop_is_brief(analysis->model, loop)) loop = 0;
  int64_t least = threshold_in(analysis, loop),
          doubt = (int64_t)(DOUBTFUL_SHARE / LEAST_SHARE * (double)least);
  if (loop) doubt = earlier(doubt, DOUBTFUL_EACH_STEP * analysis->model->loops.items[loop].count);
  if (!finding->is_common) return saving->saved.of[loop] >= least;
  return saving->saved.of[loop] >= least + doubt &&
         saving->saved.of[0] >= (int64_t)finding->count * MICROSECOND;
}

static void add_loop_costs(json_t *entry, const Analysis *analysis, uint32_t loop, int64_t saved,
                           bool timed) {
  bool in_loop = loop && timed;
  json_object_set_new(entry, "loop", loop ? json_integer(loop - 1) : json_null());
  json_object_set_new(
      entry, "loop_share",
      in_loop ? json_real((double)saved / (double)later(1, untraced_time(analysis, loop))) : json_null());
  json_object_set_new(
      entry, "step_recoverable_s",
      in_loop ? json_real(to_seconds(saved) / analysis->model->loops.items[loop].count) : json_null());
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
  static const char *const FIX_PLACES[] = {"program", "library", "nowhere", "machine"};
  json_object_set_new(entry, "fix_in", json_string(FIX_PLACES[finding->fix_in]));
  json_object_set_new(entry, "blameless", json_boolean(finding->fix_in == FIX_IN_MACHINE));
  describe_insides(finding, entry);
  json_object_set(entry, "related", finding->related);
  json_object_set_new(entry, "stack", stack_frames(trace, stack));
  json_object_set_new(entry, "range",
                      range_holding(analysis, finding->occurrences->spans, finding->occurrences->span_count));
  json_object_set_new(entry, "spans", spans_json(finding));
  json_object_set(entry, "evidence", finding->evidence);
  json_object_set(entry, "picture", finding->picture ? finding->picture : json_null());
  return entry;
}

// Later findings are weighed with this fix in place.
static void apply_fix(Finding *finding, const Saving *saving, bool counts, uint32_t loop, int64_t added) {
  Analysis *analysis = finding->analysis;
  for (uint32_t each = 0; counts && each <= analysis->model->main_loop_count; each++)
    analysis->recoverable.of[each] +=
        analysis->fixed.of[each] - saving->fixed.of[each] + (!each || each == loop ? added : 0);
  ARRAY_PUSH(analysis->fixes, finding->edits);
  finding->edits = (Edits){0};
  analysis->fixed = saving->fixed;
}

static void enter(Finding *finding) {
  Analysis *analysis = finding->analysis;
  const Model *model = analysis->model;
  Saving saving = replay_fix(analysis, &finding->edits);
  uint32_t loop = loop_of(finding, &saving);
  int64_t added = add_threads_saving(finding, loop, &saving);
  bool is_finding = worth_acting_on(finding, &saving, loop), timed = finding->edits.count > 0;
  bool negligible = !is_finding && timed && saving.saved.of[0] < LEAST_NOTE && !finding->always_shown;
  if (is_finding || finding->weighing == WEIGH_START_UP || !(negligible || finding->yields_as_note))
    take_claims(finding);
  if (negligible) return;
  // Without GPU times, the replay cannot tell how much of the cost is hidden behind GPU work.
  if (timed && model->work_count && !model->timed_work_count)
    json_object_set_new(finding->evidence, "saving_is_upper_bound", json_true());

  json_t *entry =
      finding_json(finding, analysis->rule_name, timed ? seconds_json(saving.saved.of[0]) : json_null());
  former_names_note(finding, entry);
  add_loop_costs(entry, analysis, loop, saving.saved.of[loop], timed);
  json_array_append_new(is_finding ? analysis->findings : analysis->notes, entry);
  // What a busy machine takes is nobody's to recover, however little it is.
  bool is_machines = finding->fix_in == FIX_IN_MACHINE;
  if (timed && (is_machines || (is_finding && finding->fix_in != FIX_NOWHERE)))
    apply_fix(finding, &saving, !is_machines, loop, added);
}

// It is weighed alone, in the program as it is: what a starved GPU would be spared is worth nothing yet.
static void offer(Finding *finding) {
  Analysis *analysis = finding->analysis;
  Lengths alone = replay_lengths(analysis->replay, REPLAY_UNTRACED, &finding->edits, 1);
  Saving saving = {0};
  for (uint32_t loop = 0; loop <= analysis->model->main_loop_count; loop++)
    saving.saved.of[loop] =
        later(0, earlier(analysis->untraced.of[loop] - alone.of[loop], untraced_time(analysis, loop)));
  uint32_t loop = loop_of(finding, &saving);
  if (!worth_acting_on(finding, &saving, loop)) return;
  json_t *entry = finding_json(finding, analysis->rule_name, seconds_json(saving.saved.of[0]));
  json_object_set_new(entry, "formerly", json_array());
  add_loop_costs(entry, analysis, loop, saving.saved.of[loop], true);
  json_array_append_new(analysis->opportunities, entry);
}

void finding_submit(Finding *finding) {
  if (finding->count) (finding->weighing == WEIGH_OPPORTUNITY ? offer : enter)(finding);
  finding_discard(finding);
}
