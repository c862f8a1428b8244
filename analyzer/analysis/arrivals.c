#include "analyzer/analysis/arrivals.h"

#include "analyzer/analysis/accounting.h"
#include "analyzer/analysis/coverage.h"
#include "analyzer/findings/host_gaps.h"
#include "analyzer/findings/places.h"
#include "analyzer/model/samples.h"
#include "analyzer/trace/piece.h"
#include "analyzer/util/fields.h"

typedef struct {
  const Analysis *analysis;
  const Model *model;
  Arrivals *arrivals;
  Map place_by_site;
  Indexes ops;  // of the arrivals
  // Since the last collective:
  ARRAY(Errand) errands;
  int64_t gpu_ns;
  uint32_t longest_op;
} Walk;

static uint32_t place_of(Walk *walk, uint32_t stack) {
  uint32_t site = stack ? trace_site(walk->model->trace, stack) : 0;
  if (!site) return 0;
  int64_t *place = map_slot(&walk->place_by_site, site);
  if (!*place) {
    *place = (int64_t)json_array_size(walk->arrivals->places);
    json_array_append_new(walk->arrivals->places, site_location(walk->model->trace, stack));
  }
  return (uint32_t)*place;
}

static void add_errand(Walk *walk, uint32_t stack, unsigned owner, int64_t ns) {
  if (ns < LONG_GAP) return;
  Errand errand = {(float)to_seconds(ns), place_of(walk, stack), owner};
  for (size_t i = 0; i < walk->errands.count; i++) {
    Errand *known = &walk->errands.items[i];
    if (known->place != errand.place) continue;
    if (errand.seconds > known->seconds) known->owner = owner;
    known->seconds += errand.seconds;
    return;
  }
  ARRAY_PUSH(walk->errands, errand);
}

static bool is_users(const Model *model, uint32_t stack) {
  return stack && !trace_stack_is_foreign(model->trace, stack);
}

// Where the gap's time goes, by its samples, or else by its longest wait or the call that ends it.
static uint32_t gap_stack(const Model *model, uint32_t call) {
  Interval gap = call_gap(model, call);
  Map weights = {0};
  size_t count;
  const Sample *samples = samples_during(model, model->calls.items[call].thread, gap, &count);
  for (size_t i = 0; i < count; i++)
    if (is_users(model, samples[i].stack))
      *map_slot(&weights, samples[i].stack) += overlap_of(samples[i].when, gap);
  uint32_t stack = heaviest_stack(model->trace, &weights, NULL, 0);
  map_free(&weights);
  const Wait *waits = call_waits(model, call, &count);
  for (size_t i = 0; i < count && !stack; i++)
    if (2 * (waits[i].end - waits[i].start) > length_of(gap) && is_users(model, waits[i].stack))
      stack = waits[i].stack;
  return stack ? stack : model->calls.items[call].blamed_stack;
}

static void add_gap(Walk *walk, uint32_t index) {
  const Model *model = walk->model;
  const Call *call = &model->calls.items[index];
  Interval gap = call_gap(model, index);
  if (length_of(gap) < LONG_GAP || (model->calls.items[call->previous].marks & MARK_POLLED)) return;
  size_t count;
  // A library's worker that waits is waiting for the user's thread, whose own gap says why.
  call_waits(model, index, &count);
  if (count && call_is_delegated(model, index)) return;
  int64_t own = length_of(gap) - call_own_time(model, index, false);
  const Wake *wakes = call_wakes(model, index, &count);
  for (size_t i = 0; i < count; i++) own -= wakes[i].blocked_ns;
  own = earlier(own, idle_during(model, call, gap));
  if (own < LONG_GAP) return;
  add_errand(walk, gap_stack(model, index), gap_waits_for_outside(model, index) ? OWNER_OUTSIDE : OWNER_NONE,
             own);
}

static void add_call(Walk *walk, uint32_t index) {
  const Model *model = walk->model;
  const Call *call = &model->calls.items[index];
  if (call_duration(call) >= LONG_GAP && !(call->marks & MARK_POLLED))
    add_errand(
        walk, call->blamed_stack, walk->analysis->call_owners[index],
        earlier(call_cost_ns(model, index), idle_during(model, call, (Interval){call->start, call->end})));
  const Op *op = &model->ops.items[call->op];
  if (!op->timed || !op_is_work(op) || op->waits_for_peer) return;
  walk->gpu_ns += op_duration(op);
  if (op_duration(op) > op_duration(&model->ops.items[walk->longest_op])) walk->longest_op = call->op;
}

static int longest_first(const void *a, const void *b) {
  return COMPARE(((const Errand *)b)->seconds, ((const Errand *)a)->seconds);
}

static Approach take_approach(Walk *walk) {
  const Model *model = walk->model;
  uint32_t stack = model->calls.items[model->ops.items[walk->longest_op].call].blamed_stack;
  Approach approach = {.gpu = {(float)to_seconds(walk->gpu_ns), place_of(walk, stack), OWNER_NONE}};
  ARRAY_SORT(walk->errands, longest_first);
  for (size_t i = 0; i < walk->errands.count && i < COUNT_OF(approach.host); i++)
    approach.host[i] = walk->errands.items[i];
  walk->errands.count = 0;
  walk->gpu_ns = 0;
  walk->longest_op = 0;
  return approach;
}

static void arrive(Walk *walk, const Call *call, const char *operation, int64_t trace_end) {
  const Model *model = walk->model;
  const Op *op = &model->ops.items[call->op];
  Interval when = op->timed ? (Interval){op->start, op->end} : (Interval){call->start, trace_end};
  ARRAY_PUSH(walk->ops, call->op);
  ARRAY_PUSH(walk->arrivals->list,
             (Arrival){.operation = operation,
                       .place = place_of(walk, call->blamed_stack),
                       .timed = op->timed && call_in_scope(call),
                       .recurs = model->main_loop_count ? call->step : call->marks & MARK_RECURS,
                       .seconds = (float)to_seconds(length_of(when)),
                       .exposed_s = op->timed ? (float)to_seconds(idle_during(model, call, when)) : 0,
                       .approach = take_approach(walk)});
}

// Without GPU times, only a sync that has returned shows that a collective has ended.
static uint32_t last_awaited_op(const Model *model) {
  uint32_t last = 0;
  for (size_t i = 1; !model->timed_work_count && i < model->calls.count; i++)
    if (model->calls.items[i].awaited > last) last = model->calls.items[i].awaited;
  return last;
}

static size_t count_finished(const Walk *walk) {
  const Op *ops = walk->model->ops.items;
  const Indexes *own = &walk->ops;
  if (!own->count) return 0;
  size_t finished = own->count;
  uint32_t awaited = last_awaited_op(walk->model);
  while (finished && !ops[own->items[finished - 1]].timed && own->items[finished - 1] > awaited) finished--;
  // A timeout ends a kernel too. It is then a long one, after which no other was launched.
  int64_t last_launch = walk->model->calls.items[ops[own->items[own->count - 1]].call].start;
  for (size_t i = finished; i-- > 0 && ops[own->items[i]].end > last_launch;)
    if (to_seconds(op_duration(&ops[own->items[i]])) >= STUCK_SECONDS) finished = i;
  return finished;
}

static uint32_t last_stack(const Model *model) {
  uint32_t last = (uint32_t)model->calls.count - 1;
  while (last && !is_users(model, model->calls.items[last].stack)) last--;
  const Call *call = &model->calls.items[last];
  size_t count;
  const Sample *samples = samples_during(model, call->thread, (Interval){call->end, INT64_MAX}, &count);
  while (count--)
    if (is_users(model, samples[count].stack)) return samples[count].stack;
  return call->stack;
}

// Any socket may lead to a peer.
static bool may_communicate(const Model *model) {
  if (model_has_kernel(model, KERNEL_COLLECTIVE)) return true;
  for (size_t i = 0; i < model->waits.count; i++) {
    const Wait *wait = &model->waits.items[i];
    if (wait->kind == WAIT_SOCKET || (stack_traits(model, wait->stack).flags & TRAIT_COMMUNICATING))
      return true;
  }
  const Samples *samples = model_samples(model);
  for (size_t i = 0; i < samples->count; i++)
    if (stack_traits(model, samples->items[i].stack).flags & TRAIT_COMMUNICATING) return true;
  return trace_traits(model->trace) & TRAIT_COMMUNICATING;
}

void find_arrivals(const Analysis *analysis, const json_t *losses, Arrivals *arrivals) {
  const Model *model = analysis->model;
  *arrivals =
      (Arrivals){.places = json_pack("[n]"),
                 .earlier = model->earlier_collectives,
                 .has_holes = model->has_pauses || lost_calls(losses) || trace_piece(model->trace)->lacks_end,
                 .communicates = may_communicate(model)};
  Walk walk = {.analysis = analysis, .model = model, .arrivals = arrivals};
  const char **operations = allocate(model->functions.count, sizeof *operations);
  bool any = false;
  for (size_t i = 1; i < model->functions.count; i++)
    if (model->functions.items[i].sign.flags & KERNEL_COLLECTIVE)
      any |= (operations[i] = collective_operation(model->functions.items[i].name)) != NULL;
  int64_t trace_end = model_time(model, trace_meta_int(model->trace, "ended_ns", 0));
  for (uint32_t index = 1; any && index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    if (!model->threads.items[call->thread].enqueues) continue;
    add_gap(&walk, index);
    add_call(&walk, index);
    const Op *op = &model->ops.items[call->op];
    const char *operation =
        op->waits_for_peer ? operations[op_function(model, op) - model->functions.items] : NULL;
    if (operation) arrive(&walk, call, operation, trace_end);
  }
  arrivals->finished = count_finished(&walk);
  arrivals->last_place = place_of(&walk, last_stack(model));
  free(operations);
  free(walk.ops.items);
  free(walk.errands.items);
  map_free(&walk.place_by_site);
}

void arrivals_free(Arrivals *arrivals) {
  free(arrivals->list.items);
  json_decref(arrivals->places);
}

const char *host_errand_cause(Errand errand) {
  return errand.owner == OWNER_OUTSIDE || errand.owner >= OWNER_RULES ? owner_name(errand.owner)
                                                                      : "host-work";
}
