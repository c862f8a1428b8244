#include "analyzer/rules/slow_jit/plans.h"

#include "analyzer/findings/advice.h"
#include "analyzer/findings/host_gaps.h"
#include "analyzer/rules/slow_jit/wording.h"

// With a plan at hand, a launch takes far less than the first; with none, no more than the second.
static const int64_t LEAST_PLANNING = 500 * MICROSECOND, MOST_PLANNING = 20 * MILLISECOND;
enum { LEAST_PLANS = 3 };

// The calls that make one plan, and the one that first uses it.
typedef struct {
  uint32_t first, user;
  bool for_thread;  // another thread has made the same
  bool compiles, tunes;
} Planning;

typedef ARRAY(Planning) Plannings;

static bool is_planning_call(const Model *model, uint32_t call, const Map *built) {
  Traits traits = call_traits(model, call);
  bool tunes = (traits.flags & TRAIT_TUNING) && traits.toolkit == TOOLKIT_PYTORCH;
  return tunes || map_find(built, call);
}

// A plan that needs no compile shows only as a long gap, amid launches, before a shape's first launch.
static bool follows_planning(const Analysis *analysis, const Model *model, uint32_t index) {
  const Call *call = &model->calls.items[index], *previous = &model->calls.items[call->previous];
  int64_t gap = length_of(call_gap(model, index));
  if (gap < LEAST_PLANNING || gap > MOST_PLANNING || !previous->op || call_synchronizes(previous) ||
      !(call->marks & MARK_RECURS) || !(call_traits(model, index).flags & TRAIT_PLANS))
    return false;
  HostWork work = host_work_before(analysis, model, index);
  return work.total - work.waited[WAIT_GIL] >= LEAST_PLANNING;
}

static void scan_thread(const Analysis *analysis, const Model *model, const Thread *thread, const Map *built,
                        Plannings *found) {
  Map shapes = {0};
  Planning open = {0};
  for (const uint32_t *index = thread->calls.items; index < ARRAY_END(thread->calls); index++) {
    const Call *call = &model->calls.items[*index];
    if (is_planning_call(model, *index, built)) {
      if (!open.first) open.first = *index;
      open.compiles |= call->kind == KIND_COMPILE;
      open.tunes |= call_launches(call);
      continue;
    }
    if (!op_is_work(&model->ops.items[call->op])) continue;
    bool is_new = call->kind == KIND_LAUNCH && !(*map_slot(&shapes, call->object))++;
    bool for_thread = thread_is_a_step(model, call->thread);
    if (!open.first && (is_new || for_thread) && follows_planning(analysis, model, *index))
      open = (Planning){.first = *index, .for_thread = for_thread};
    open.user = *index;
    if (open.first) ARRAY_PUSH(*found, open);
    open = (Planning){0};
  }
  map_free(&shapes);
}

// Host time counts only between two calls of one line: elsewhere it may be the program's own.
static int64_t drop_planning(Finding *finding, const Model *model, const Planning *planning) {
  int64_t total = 0;
  uint32_t site = call_site(model, planning->first);
  for (uint32_t call = planning->first; call && call <= planning->user && call_site(model, call) == site;
       call = call_next(model, call)) {
    int64_t gap = length_of(call_gap(model, call));
    if (call == planning->first && call != planning->user) gap = earlier(gap, MOST_PLANNING);
    if (call != planning->first || call == planning->user ||
        call_site(model, model->calls.items[call].previous) == site) {
      finding_drop_gap(finding, call, gap);
      if (gap >= LONG_GAP) finding_was(finding, "gpu-idle", "host-work", call);
      total += gap;
    }
    if (call == planning->user) break;
    finding_drop_call(finding, call);
    total += call_cost_ns(model, call);
  }
  const Call *first = &model->calls.items[planning->first];
  int64_t end = model->calls.items[planning->user].start;
  finding_add_at(finding, planning->first, first->blamed_stack, (Interval){end - total, end});
  static const char *const FORMER_CAUSES[] = {"same-source", "constant-differs", "cold-start"};
  for (size_t i = 0; planning->compiles && i < COUNT_OF(FORMER_CAUSES); i++)
    finding_was(finding, "slow-jit", FORMER_CAUSES[i], planning->first);
  return total;
}

// Whether the step's first planned operator, which is nearest to its input, has new shapes too.
static bool inputs_change(const Model *model, const Plannings *plannings) {
  Map first_ones = {0};
  size_t steps = 0, changing = 0;
  for (const Planning *planning = plannings->items; planning < ARRAY_END(*plannings); planning++) {
    uint32_t step = model->calls.items[planning->user].step, first = model->steps.items[step].first_call;
    if (!step) continue;
    int64_t *known = map_slot(&first_ones, step);
    if (!*known) {
      while (first < planning->user && !(call_traits(model, first).flags & TRAIT_PLANS)) first++;
      *known = first;
      steps++;
    }
    changing += planning->first <= *known && *known <= planning->user;
  }
  map_free(&first_ones);
  return 2 * changing >= steps;
}

static const Remedy *remedy_of(const Model *model, const Planning *planning) {
  return planning->for_thread
             ? NULL
             : stack_remedy(model, model->calls.items[planning->first].stack, FOR_PLANS_BY_SHAPE);
}

// One finding takes the plans that one fix spares.
static void report(Analysis *analysis, const Model *model, Plannings *plannings) {
  Planning example = plannings->items[0];
  const Remedy *remedy = remedy_of(model, &example);
  Finding *finding = finding_start(analysis, "replanning");
  PlanTotals totals = {
      .for_threads = example.for_thread, .remedy = remedy, .inputs_change = inputs_change(model, plannings)};
  size_t left = 0;
  Map repeats = {0};  // of compiles, by stack
  int64_t most_repeats = 0;
  for (const Planning *planning = plannings->items; planning < ARRAY_END(*plannings); planning++) {
    const Remedy *its = remedy_of(model, planning);
    if (planning->for_thread != example.for_thread ||
        (its ? its->text : NULL) != (remedy ? remedy->text : NULL)) {
      plannings->items[left++] = *planning;
      continue;
    }

    int64_t ns = drop_planning(finding, model, planning);
    if (call_in_scope(&model->calls.items[planning->first])) totals.ns += ns;
    if (planning->compiles)
      most_repeats = later(most_repeats, ++*map_slot(&repeats, model->calls.items[planning->user].stack));
    totals.compiles |= planning->compiles;
    totals.tunes |= planning->tunes;
    if (!totals.library) totals.library = call_traits(model, planning->user).library;
  }
  plannings->count = left;
  map_free(&repeats);
  if (totals.for_threads) finding->spared_to_threads = totals.ns;
  // A plan for each layer is start-up, unless other kernels would need none.
  totals.is_start_up = !finding_recurs(finding) && (!remedy || totals.tunes || most_repeats < LEAST_PLANS);
  if (totals.is_start_up) {
    finding->cause = "cold-start";
    finding->weighing = WEIGH_START_UP;
  }
  finding->is_common = finding->yields_as_note = !totals.compiles && !totals.tunes;
  if (finding->count) plans_describe(finding, &totals);
  finding_submit(finding);
}

void find_replanning(Analysis *analysis, const Model *model, const Builds *builds) {
  if (!(trace_traits(model->trace) & (TRAIT_PLANS | TRAIT_TUNING))) return;
  Map built = {0};
  for (const Build *build = builds->items; build < ARRAY_END(*builds); build++)
    for (size_t i = 0; build_is_plan(build) && i < build->stages.count; i++)
      map_slot(&built, build->stages.items[i].call);
  Plannings plannings = {0};
  for (size_t i = 1; i < model->threads.count; i++)
    scan_thread(analysis, model, &model->threads.items[i], &built, &plannings);
  while (plannings.count) report(analysis, model, &plannings);
  free(plannings.items);
  map_free(&built);
}
