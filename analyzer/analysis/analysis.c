#include "analyzer/analysis/analysis.h"

#include "analyzer/analysis/accounting.h"
#include "analyzer/analysis/arrivals.h"
#include "analyzer/analysis/coverage.h"
#include "analyzer/analysis/history.h"
#include "analyzer/analysis/layers.h"
#include "analyzer/analysis/loops.h"
#include "analyzer/analysis/memory_use.h"
#include "analyzer/analysis/top_work.h"
#include "analyzer/findings/former_names.h"
#include "analyzer/findings/places.h"
#include "analyzer/rules/registry.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/progress.h"

static const int64_t LEAST_FINDING = 20 * MILLISECOND;

static const double GPU_BOUND_SHARE = 0.8;
enum { LEAST_SLOW_STEPS = 3 };

static void measure_work(Analysis *analysis) {
  const Model *model = analysis->model;
  analysis->recorded = replay_lengths(analysis->replay, REPLAY_AS_RECORDED, NULL, 0);
  analysis->untraced = analysis->fixed = replay_lengths(analysis->replay, REPLAY_UNTRACED, NULL, 0);
  bool waits_outside = false;
  for (size_t i = 0; i < model->waits.count; i++) waits_outside |= model->waits.items[i].outside;
  int64_t *working = analysis->working.of;
  working[0] = intervals_length(&model->scope) -
               (waits_outside ? account_time(analysis, &model->scope, 0).idle[OWNER_OUTSIDE] : 0);
  for (uint32_t loop = 1; loop <= model->main_loop_count; loop++) {
    int64_t waiting =
        waits_outside ? account_time(analysis, &model->loops.items[loop].when, loop).idle[OWNER_OUTSIDE] : 0;
    working[loop] = untraced_time(analysis, loop) - waiting;
    if (!loop_is_brief(model, loop)) working[0] -= model->loops.items[loop].time - waiting;
  }
}

static void run_rules(Analysis *analysis, const json_t *losses) {
  size_t count = 0;
  while (RULES[count]) count++;
  for (size_t turn = 0; turn < 2 * count; turn++) {
    const Rule *rule = RULES[analysis->rule = turn % count];
    analysis->rule_name = rule->name;
    const char *lack = unmet_need(analysis->model, losses, rule->needs);
    void (*run)(Analysis *, const Model *) = turn < count ? rule->run : rule->run_on_rest;
    progress_update("Looking for causes", turn, 2 * count);
    if (lack && turn < count) analysis_not_checked(analysis, lack);
    if (!lack && run) run(analysis, analysis->model);
  }
}

static void note_start_up(Analysis *analysis, const Accounts *accounts) {
  const Model *model = analysis->model;
  uint32_t call = accounts->longest[OWNER_START_UP].call;
  Interval longest = accounts->longest[OWNER_START_UP].when;
  if (!call || accounts->idle[OWNER_START_UP] < later(LEAST_FINDING, accounts->wall / 20)) return;
  analysis->rule_name = "start-up";
  Finding *note = finding_start(analysis, "one-off");
  note->weighing = WEIGH_START_UP;
  finding_add(note, model->calls.items[call].blamed_stack, longest);
  finding_summary(
      note,
      "%s went into what happens only once, such as creating the context, imports, lazy loading and "
      "warm-up. The longest piece in your code, %s, was %s %s.",
      human_duration(accounts->idle[OWNER_START_UP]).text, human_duration(length_of(longest)).text,
      longest.end <= model->calls.items[call].start   ? "host work before"
      : longest.start >= model->calls.items[call].end ? "after"
                                                      : "in",
      call_name(model, call));
  finding_fix(note, "This cost does not grow with the run. For many short runs, keep one process alive.");
  evidence_seconds(note, "start_up_s", accounts->idle[OWNER_START_UP]);
  finding_submit(note);
}

// Takes the list.
static json_t *ranked(json_t *entries) {
  sort_by_field(entries, "recoverable_s");
  json_t *result = json_array();
  for (int wrong = 1; wrong >= 0; wrong--) {
    FOR_EACH_ITEM(entry, entries) {
      if (finding_comes_first(entry) == wrong) json_array_append(result, entry);
    }
  }
  json_decref(entries);
  return result;
}

static bool has_gpu_times(const Model *model) {
  return model->timed_work_count || (!model->work_count && model->mode != MODE_LIGHT);
}

static json_t *devices_json(const Model *model) {
  json_t *devices = json_array();
  for (size_t i = 0; i < model->devices.count; i++) {
    const Device *device = &model->devices.items[i];
    if (!*device->name && !device->busy.count) continue;
    int64_t busy = 0;
    for (size_t at = 0; at < model->scope.count; at++)
      busy += intervals_overlap(&device->busy, model->scope.items[at]);
    json_array_append_new(devices, json_pack("{s:I,s:o,s:o}", "device", (json_int_t)device->ordinal, "name",
                                             json_text(device->name), "busy_s",
                                             has_gpu_times(model) ? seconds_json(busy) : json_null()));
  }
  return devices;
}

// The time in which copies run and no kernel does.
static int64_t copying_time(const Model *model, const Intervals *scope) {
  Intervals copies = {0};
  for (const Op *op = model->ops.items + 1; op < model->ops.items + model->ops.count; op++)
    if (op->kind == OP_COPY && op->timed) intervals_add(&copies, (Interval){op->start, op->end});
  intervals_merge(&copies);
  intervals_clip(&copies, scope);
  Intervals hidden = {0};
  Interval clear = {0};  // of copies; most ops lie in the same as the one before
  for (const Op *op = model->ops.items + 1; copies.count && op < model->ops.items + model->ops.count; op++) {
    if (!op_computes(op) || (clear.start <= op->start && op->end <= clear.end)) continue;
    size_t next = intervals_after(&copies, op->start);
    clear = (Interval){next ? copies.items[next - 1].end : INT64_MIN,
                       next < copies.count ? copies.items[next].start : INT64_MAX};
    if (op->end > clear.end) intervals_add(&hidden, (Interval){op->start, op->end});
  }
  intervals_merge(&hidden);
  intervals_clip(&hidden, &copies);
  int64_t alone = intervals_length(&copies) - intervals_length(&hidden);
  free(copies.items);
  free(hidden.items);
  return alone;
}

static bool is_gpu_bound(const Accounts *accounts, int64_t recoverable, int64_t copying) {
  int64_t steady = accounts->wall - accounts->idle[OWNER_START_UP] - accounts->idle[OWNER_OUTSIDE] -
                   accounts->idle[OWNER_TRACING];
  double least = GPU_BOUND_SHARE * (double)steady;
  // A run that is nearly all start-up is bound by that.
  return accounts->busy >= later(LEAST_FINDING, accounts->idle[OWNER_START_UP] / 10) &&
         (double)accounts->busy >= least && 2 * copying < accounts->busy &&
         (double)(steady - recoverable) >= least;
}

static bool is_bound_by_gpu(const Analysis *analysis, const Accounts *accounts, int64_t recoverable,
                            int64_t copying) {
  const Model *model = analysis->model;
  uint32_t loop = longest_loop(model);
  if (loop_is_brief(model, loop)) return is_gpu_bound(&accounts[0], recoverable, copying);
  const Intervals *when = &model->loops.items[loop].when;
  return is_gpu_bound(&accounts[loop], analysis->untraced.of[loop] - analysis->fixed.of[loop],
                      copying_time(model, when));
}

static json_t *replay_json(const Analysis *analysis) {
  int64_t replayed = analysis->recorded.of[0];
  int64_t explained = replay_run(analysis->replay, REPLAY_EXPLAINED, NULL, 0);
  return json_pack("{s:o,s:o,s:o}", "recorded_s", seconds_json(analysis->model->end - analysis->model->start),
                   "replayed_s", seconds_json(replayed), "unexplained_s",
                   seconds_json(later(0, replayed - explained)));
}

// The accounts are the whole scope's, and then each main loop's.
static json_t *write_report(Analysis *analysis, const Accounts *accounts, json_t *losses) {
  const Model *model = analysis->model;
  if (has_gpu_times(model)) note_start_up(analysis, accounts);
  list_blind_spots(model, analysis->not_checked);
  int64_t recoverable = later(0, earlier(accounts->wall, analysis->recoverable.of[0]));
  int64_t copying = copying_time(model, &model->scope);
  return json_pack("{s:i,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:o,s:b,s:o}", "format", 1,             //
                   "wall_s", seconds_json(accounts->wall),                                           //
                   "gpu_busy_s", has_gpu_times(model) ? seconds_json(accounts->busy) : json_null(),  //
                   "gpu_copy_s", seconds_json(copying),                                              //
                   "recoverable_s", seconds_json(recoverable),                                       //
                   "findings", ranked(analysis->findings),                                           //
                   "notes", ranked(analysis->notes),                                                 //
                   "losses", losses,                                                                 //
                   "not_checked", analysis->not_checked,                                             //
                   "time", accounts_json(accounts),                                                  //
                   "devices", devices_json(model),                                                   //
                   "gpu_bound", is_bound_by_gpu(analysis, accounts, recoverable, copying),           //
                   "replay", replay_json(analysis));
}

// It spares the search for a first error.
static bool all_calls_succeeded(const Model *model) {
  for (size_t i = 1; i < model->calls.count; i++)
    if (model->calls.items[i].marks & MARK_FAILED) return false;
  return !model->damaged && !model->failed_earlier;
}

static json_t *analyze(const Model *model, Arrivals *arrivals) {
  Analysis analysis = {.model = model,
                       .replay = replay_new(model),
                       .call_owners = allocate(model->calls.count, 1),
                       .gap_owners = allocate(model->calls.count, 1),
                       .findings = json_array(),
                       .opportunities = json_array(),
                       .notes = json_array(),
                       .not_checked = json_array()};
  measure_work(&analysis);
  analysis.ranges = users_ranges(model);
  json_t *losses = trace_losses(model);
  run_rules(&analysis, losses);
  if (arrivals) find_arrivals(&analysis, losses, arrivals);
  for (size_t i = 0; i < analysis.fixes.count; i++) free(analysis.fixes.items[i].items);
  analysis.fixes.count = 0;
  Accounts *accounts = allocate(model->main_loop_count + 1, sizeof *accounts);
  for (uint32_t loop = 0; loop <= model->main_loop_count; loop++)
    accounts[loop] = account_time(&analysis, loop ? &model->loops.items[loop].when : &model->scope, loop);
  json_t *report = write_report(&analysis, accounts, losses);
  former_names_finish(&analysis);
  json_object_set_new(report, "all_calls_succeeded", json_boolean(all_calls_succeeded(model)));
  json_object_set_new(report, "opportunities", ranked(analysis.opportunities));
  add_top_gpu_work(report, model);
  add_layers(report, model);
  add_memory(report, model);
  add_loops(report, &analysis, accounts);
  add_history(report, &analysis);
  free(accounts);
  free(analysis.fixes.items);
  free(analysis.ranges.items);
  free(analysis.call_owners);
  free(analysis.gap_owners);
  replay_free(analysis.replay);
  return report;
}

static json_t *analyze_part(Trace *trace, const AnalysisOptions *options, Error *error) {
  ModelOptions selection = {options->from_s, options->to_s, options->range, options->parallel};
  Model *model = model_load(trace, &selection, error);
  if (!model) return NULL;
  json_t *report = analyze(model, options->arrivals);
  model_free(model);
  return report;
}

// Steps from before a slowdown would hide its cause, so the slow ones are judged alone where there are
// enough. Ranks must be judged over the same time.
json_t *analyze_process(Trace *trace, const AnalysisOptions *options, Error *error) {
  json_t *whole = analyze_part(trace, options, error), *history = field(whole, "history");
  json_t *slowdown = field(history, "slowdown");
  if (!slowdown || options->arrivals) return whole;
  AnalysisOptions since = *options;
  since.from_s = field_number(slowdown, "since_s");
  json_t *slow = analyze_part(trace, &since, &(Error){0});
  // Far quicker steps are another loop's, such as one inside the only slow step that was seen.
  bool is_judged =
      field_int(field(slow, "loop"), "steps") >= LEAST_SLOW_STEPS &&
      2 * field_number(field(slow, "loop"), "step_s") > field_number(field(whole, "loop"), "median_step_s");
  if (is_judged) {
    json_object_set_new(slowdown, "judged_alone", json_true());
    for (const char *const *key = (const char *[]){"seen_s", "windows", "loop_totals", NULL}; *key; key++)
      field_copy(history, field(slow, "history"), *key);
    json_object_set(slow, "history", history);
  }
  json_decref(is_judged ? whole : slow);
  return is_judged ? slow : whole;
}

bool finding_comes_first(const json_t *finding) {
  return field_true(finding, "wrong_results") || field_true(field(finding, "evidence"), "ran_out");
}
