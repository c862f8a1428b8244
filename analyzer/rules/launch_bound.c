// Kernels that are shorter than their launches: the GPU waits for each next one.
#include "analyzer/findings/advice.h"
#include "analyzer/findings/host_gaps.h"
#include "analyzer/rules/launch_bound/item_loops.h"
#include "analyzer/rules/launch_bound/wording.h"

// A graph has a launch of its own, so it gains little on fewer. A longer run is judged piece by piece.
enum { SHORTEST_RUN = 4, LONGEST_RUN = 256, LEAST_LAUNCHES = 200 };
static const double LEAST_IDLE_SHARE = 0.2;

// Launches of one thread with little between them.
typedef struct {
  uint32_t calls[LONGEST_RUN];
  size_t count;
  bool continues;  // the one before it, which was cut only for its length
} Run;

// The calls of the runs that starve the GPU. A 0 stands before each run.
typedef Indexes Starving;

static bool could_be_a_node(const Analysis *analysis, const Model *model, uint32_t index) {
  const Call *call = &model->calls.items[index];
  const Op *op = &model->ops.items[call->op];
  // JAX follows each launch with a callback that says that it is done.
  bool orders = call->kind == KIND_EVENT_RECORD || call->kind == KIND_STREAM_WAIT_EVENT ||
                (call->kind == KIND_CALLBACK && op_duration(op) < LONG_GAP);
  bool works = op_is_work(op) && op->timed && !call_waits_for_own_op(call);
  return (works || (orders && call->op)) && call_in_scope(call) && (call->marks & MARK_RECURS) &&
         !call_is_claimed(analysis, index);
}

static bool starves_the_gpu(const Model *model, const Run *run) {
  Interval span = {INT64_MAX, 0};
  size_t work = 0;
  int64_t own = 0;
  for (size_t i = 0; i < run->count; i++) {
    const Op *op = &model->ops.items[model->calls.items[run->calls[i]].op];
    if (!op_is_work(op)) continue;
    span = (Interval){earlier(span.start, op->start), later(span.end, op->end)};
    own += op_duration(op);
    work++;
  }
  const Call *first = &model->calls.items[run->calls[0]];
  // Where the GPU is far behind the host, its idle time has some other cause, unless the ops are tiny.
  int64_t launching = model->calls.items[run->calls[run->count - 1]].end - first->start;
  return work >= SHORTEST_RUN && own < launching &&
         (double)idle_during(model, first, span) >= LEAST_IDLE_SHARE * (double)length_of(span);
}

static void end_run(const Model *model, Run *run, Starving *starving) {
  bool starves = run->count && starves_the_gpu(model, run);
  if (starves && !run->continues) ARRAY_PUSH(*starving, 0);
  for (size_t i = 0; starves && i < run->count; i++) ARRAY_PUSH(*starving, run->calls[i]);
  run->continues = starves && run->count == LONGEST_RUN;
  run->count = 0;
}

static void scan_thread(const Analysis *analysis, const Model *model, const Thread *thread,
                        Starving *starving) {
  Run run = {0};
  for (size_t i = 0; i < thread->calls.count; i++) {
    uint32_t index = thread->calls.items[i];
    const Call *call = &model->calls.items[index];
    int64_t gap = length_of(call_gap(model, index));
    bool pauses = gap >= LONG_GAP && gap - call_own_time(model, index, false) >= LONG_GAP;
    pauses |= is_brief_host_work(model, index);
    if (pauses || (call->marks & MARK_WOKEN) || call_synchronizes(call)) end_run(model, &run, starving);
    if (could_be_a_node(analysis, model, index)) run.calls[run.count++] = index;
    if (run.count == LONGEST_RUN) end_run(model, &run, starving);
  }
  end_run(model, &run, starving);
}

static bool is_models(const Model *model, uint32_t call) {
  return call_traits(model, call).flags & (TRAIT_MODULE | TRAIT_BACKWARD);
}

// How many of the launches are free to be captured, how many of those are a model's, and the largest
// obstacle.
typedef struct {
  size_t all, free, models;
  Obstacle obstacle;
} Census;

static Census take_census(const Model *model, Capture *capture, const Starving *starving) {
  Census census = {0};
  Map held_up = {0};
  int64_t most = 0;
  for (const uint32_t *call = starving->items; call < ARRAY_END(*starving); call++) {
    if (!op_is_work(&model->ops.items[model->calls.items[*call].op])) continue;
    Obstacle obstacle = capture_obstacle(capture, *call);
    census.all++;
    census.free += !obstacle.kind;
    census.models += !obstacle.kind && is_models(model, *call);
    if (obstacle.kind && ++*map_slot(&held_up, obstacle.call) > most) {
      most++;
      census.obstacle = obstacle;
    }
  }
  map_free(&held_up);
  return census;
}

static Plan make_plan(const Model *model, Capture *capture, const Starving *starving) {
  uint32_t example = starving->items[starving->count / 2] ? starving->items[starving->count / 2]
                                                          : starving->items[starving->count / 2 + 1];
  uint32_t stack = model->calls.items[example].blamed_stack;
  Toolkit toolkit = stack_traits(model, stack).toolkit;
  // Their fix is to fuse, which nothing here prevents.
  if (toolkit == TOOLKIT_JAX || toolkit == TOOLKIT_NUMBA || toolkit == TOOLKIT_THRUST) return (Plan){0};
  Census census = take_census(model, capture, starving);
  Plan plan = {PLAN_REMEDY, stack_remedy(model, stack, FOR_ANY_LAUNCHES), census.obstacle};
  bool is_worth_it = 3 * census.free >= census.all;
  if (!plan.remedy && is_worth_it) plan.remedy = stack_remedy(model, stack, FOR_LAUNCHES);
  if (plan.remedy) return (Plan){PLAN_REMEDY, plan.remedy, {0}};
  if (is_worth_it) {
    plan.kind = 20 * (census.all - census.free) < census.all ? PLAN_ALL
                : 2 * census.models > census.free            ? PLAN_MODEL
                                                             : PLAN_PART;
    return plan;
  }
  plan.remedy = stack_remedy(model, model->calls.items[plan.obstacle.call].blamed_stack, FOR_UNCAPTURABLE);
  if (!plan.remedy) plan.kind = PLAN_OBSTACLE;
  return plan;
}

static bool is_in_reach(const Model *model, Capture *capture, const Plan *plan, uint32_t call) {
  if (plan->kind == PLAN_REMEDY)
    return !plan->remedy->reach || (call_traits(model, call).flags & plan->remedy->reach);
  if (plan->kind == PLAN_MODEL && !is_models(model, call)) return false;
  return plan->kind == PLAN_ALL || plan->kind == PLAN_OBSTACLE || !capture_obstacle(capture, call).kind;
}

// The first launch stands for that of the graph.
static void add_node(const Model *model, Launches *launches, uint32_t index, bool is_first) {
  const Call *call = &model->calls.items[index];
  const Op *op = &model->ops.items[call->op];
  if (!is_first) {
    edit_into_graph(&launches->finding->edits, index);
    finding_claim_gap(launches->finding, index);
    launches->host += length_of(call_gap(model, index));
  }
  launches->host += call_duration(call);
  if (op->kind == OP_CALLBACK) edit_op_duration(&launches->finding->edits, call->op, 0);
  if (!op_is_work(op)) return;
  finding_add_call(launches->finding, index);
  launches->gpu += op_duration(op);
  launches->counts[op->kind == OP_MEMSET ? OP_COPY : op->kind]++;
}

static void report(Analysis *analysis, const Model *model, const Starving *starving) {
  Capture capture = capture_study(model);
  Launches launches = {.finding = finding_start(analysis, "small-kernels"),
                       .plan = make_plan(model, &capture, starving)};
  launches.finding->is_common = true;
  bool is_first = true;
  for (const uint32_t *call = starving->items; call < ARRAY_END(*starving); call++) {
    bool is_node = *call && is_in_reach(model, &capture, &launches.plan, *call);
    if (is_node) add_node(model, &launches, *call, is_first);
    is_first = !is_node;
  }
  capture_free(&capture);
  if (launches.finding->count < LEAST_LAUNCHES) {
    finding_discard(launches.finding);
    return;
  }
  launches_describe(model, &launches);
  finding_submit(launches.finding);
}

static void find_small_launches(Analysis *analysis, const Model *model) {
  Starving starving = {0};
  for (size_t i = 1; i < model->threads.count; i++)
    if (model->threads.items[i].enqueues) scan_thread(analysis, model, &model->threads.items[i], &starving);
  if (starving.count >= LEAST_LAUNCHES) report(analysis, model, &starving);
  free(starving.items);
}

const Rule launch_bound_rule = {.name = "launch-bound",
                                .needs = NEEDS_GPU_TIMES,
                                .run = find_item_loops,
                                .run_on_rest = find_small_launches};
