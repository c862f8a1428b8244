// Streams held up by callbacks. They all run on one driver thread, and each blocks its stream.
#include "analyzer/findings/advice.h"
#include "analyzer/findings/rule.h"
#include "analyzer/rules/callback_serialization/wording.h"

// How long a graph stands still around a host node, which no timestamp shows. Measured on an H100.
#define NODE_HANDOVER (30 * MICROSECOND)
// A healthy driver needs less than this to start a callback and to resume its stream.
#define SLOW_HANDOVER MILLISECOND

enum { VERY_MANY = 200 };

typedef struct {
  Map side_branches;  // by call: 1 or -1
  Map held_ns;        // by op
  bool bodies_are_long;
} HostNodes;

static void add_totals(Totals *sum, Totals part) {
  sum->runs += part.runs;
  sum->body_ns += part.body_ns;
  sum->cpu_ns += part.cpu_ns;
  sum->gil_ns += part.gil_ns;
  sum->queued_ns += part.queued_ns;
  sum->handover_ns += part.handover_ns;
  sum->in_graph |= part.in_graph;
}

// Whether timestamps, and not guesses, say when the op could have started.
static bool readiness_is_known(const Model *model, uint32_t op) {
  const Op *before = &model->ops.items[model->ops.items[op].previous];
  return model->timed_work_count && (!op_is_work(before) || before->timed);
}

static Totals measure_run(const Model *model, size_t index) {
  const CallbackRun *run = &model->callbacks.items[index];
  Totals totals = {.runs = 1, .body_ns = run->end - run->start, .in_graph = run->in_graph};
  totals.cpu_ns = earlier(run->cpu_ns, totals.body_ns);
  totals.gil_ns = earlier(run->gil_ns, totals.body_ns);
  if (run->in_graph || !run->op || !readiness_is_known(model, run->op)) return totals;

  const Op *op = &model->ops.items[run->op];
  int64_t ready = op_ready(model, run->op);
  const CallbackRun *ahead = index ? run - 1 : NULL;
  int64_t thread_free = ahead ? earlier(ahead->end, run->start) : ready;
  if (ahead && model->ops.items[ahead->op].stream != op->stream)
    totals.queued_ns = later(0, thread_free - ready);
  totals.handover_ns = later(0, run->start - later(ready, thread_free));
  if (model->ops.items[op->next].timed && op_ready(model, op->next) <= run->end)
    totals.handover_ns += later(0, model->ops.items[op->next].start - run->end);
  return totals;
}

static Cause cause_of(const Totals *totals) {
  int64_t runs = (int64_t)totals->runs;
  if (2 * totals->gil_ns > totals->body_ns && totals->gil_ns >= runs * TRIVIAL_BODY) return GIL_WAIT;
  if (totals->in_graph) return GRAPH_HOST_NODE;
  bool slow_handover = totals->handover_ns >= runs * SLOW_HANDOVER;
  if (slow_handover && totals->handover_ns > totals->body_ns) return DRIVER_DELAY;
  if (totals->body_ns >= runs * TRIVIAL_BODY) return LONG_BODY;
  return totals->runs >= VERY_MANY ? MANY_SHORT : DRIVER_DELAY;
}

// Callbacks are judged together where one line enqueued them with one function.
static uint64_t group_key(const Model *model, const CallbackRun *run) {
  return (uint64_t)call_site(model, run->call) << 32 | run->frame;
}

// A node that was captured on a forked stream runs beside the others.
static bool is_side_branch(const Model *model, uint32_t node) {
  const Call *captured = &model->calls.items[node], *call = captured;
  while (call->previous && call->kind != KIND_CAPTURE_BEGIN && (captured->flags & CALL_CAPTURED))
    call = &model->calls.items[call->previous];
  return call->kind == KIND_CAPTURE_BEGIN && call->stream != captured->stream;
}

// Sums, for each graph launch, the time for which its host nodes held it up.
static void add_host_node(Finding *finding, const Model *model, const CallbackRun *run, HostNodes *nodes) {
  const Op *graph = &model->ops.items[run->op];
  if (!run->op) {
    // Without GPU times, all that shows is a thread that waits meanwhile.
    uint32_t waiting = call_around(model, model->calls.items[run->call].thread, run->start);
    if (model->calls.items[waiting].marks & MARK_WAITS)
      edit_shorten_call(&finding->edits, waiting, run->end - run->start);
    return;
  }
  int64_t *side_branch = map_slot(&nodes->side_branches, run->call);
  if (!*side_branch) *side_branch = is_side_branch(model, run->call) ? 1 : -1;
  if (*side_branch > 0 && run->end < graph->end - SLOW_HANDOVER / 4) return;
  *map_slot(&nodes->held_ns, run->op) +=
      length_of((Interval){later(run->start, graph->start), earlier(run->end, graph->end)});
  if (run->end - run->start < TRIVIAL_BODY)
    *map_slot(&nodes->held_ns, run->op) += NODE_HANDOVER;
  else
    nodes->bodies_are_long = true;
  // A graph's times may leave out a node at either end, which then looks like a late start.
  if (run->start < graph->start) edit_op_prompt(&finding->edits, run->op);
  if (run->end > graph->end) edit_op_prompt(&finding->edits, graph->next);
}

// Long host nodes also queue behind other graphs', so each launch could be as short as its graph's shortest.
static void shorten_graphs(Finding *finding, const Model *model, const HostNodes *nodes) {
  const Map *held_ns = &nodes->held_ns;
  Map shortest = {0}, quickest_launch = {0};
  for (int pass = 0; pass < 2; pass++) {
    for (size_t i = 0; i < held_ns->capacity; i++) {
      const MapEntry *held = &held_ns->entries[i];
      if (!held->used) continue;
      const Op *graph = &model->ops.items[held->key];
      int64_t *least = map_slot(&shortest, model->calls.items[graph->call].detail);
      int64_t rest = later(call_graph(model, graph->call)->node_count * MICROSECOND / 2 + 1,
                           op_duration(graph) - held->value);
      *least = *least ? earlier(*least, rest) : rest;
      const Call *launch = &model->calls.items[graph->call];
      int64_t *quickest = map_slot(&quickest_launch, launch->detail);
      *quickest = *quickest ? earlier(*quickest, call_duration(launch)) : call_duration(launch);
      if (!pass) continue;
      edit_op_duration(&finding->edits, held->key,
                       earlier(op_duration(graph), nodes->bodies_are_long ? *least : rest));
      // A few dozen host nodes fill the queue, and launches then wait for room.
      edit_call_cost(&finding->edits, graph->call, *quickest);
    }
  }
  map_free(&shortest);
  map_free(&quickest_launch);
}

static void add_fix(Finding *finding, const Model *model, const CallbackRun *run, Cause cause) {
  if (!run->op) return;
  edit_offload_callback(&finding->edits, run->op);
  finding_claim_call(finding, run->call);
  if (cause == LONG_BODY) return;
  // The others are fixed by not having the callback in the stream at all.
  edit_remove_call(&finding->edits, run->call);
  edit_no_callback_queue(&finding->edits, run->op);
  // Without GPU times, the work before a callback would pass for the driver's delay.
  if (readiness_is_known(model, run->op)) edit_op_prompt(&finding->edits, run->op);
  edit_op_prompt(&finding->edits, model->ops.items[run->op].next);
}

// JAX learns of finished work through callbacks. Its user cannot remove them, only make fewer calls.
static void excuse_framework(Finding *finding) {
  if (finding_traits(finding).toolkit != TOOLKIT_JAX) return;
  finding->weighing = WEIGH_NOTE;
  finding->yields_as_note = true;
  callbacks_describe_as_frameworks(finding);
}

static void report(Analysis *analysis, const Model *model, const uint8_t *causes, Cause cause) {
  static const char *const NAMES[] = {"long-body", "gil-wait", "graph-host-node", "many-short",
                                      "driver-delay"};
  Finding *finding = finding_start(analysis, NAMES[cause]);
  Totals totals = {0};
  Map streams = {0};
  HostNodes nodes = {0};
  const CallbackRun *longest = NULL;
  for (size_t i = 0; i < model->callbacks.count; i++) {
    const CallbackRun *run = &model->callbacks.items[i];
    const Call *enqueued = &model->calls.items[run->op ? model->ops.items[run->op].call : run->call];
    if (causes[i] != cause || !call_in_scope(enqueued)) continue;
    add_totals(&totals, measure_run(model, i));
    map_slot(&streams, enqueued->stream);
    finding_add(finding, model->calls.items[run->call].blamed_stack, (Interval){run->start, run->end});
    if (run->in_graph)
      add_host_node(finding, model, run, &nodes);
    else
      add_fix(finding, model, run, cause);
    if (!longest || run->end - run->start > longest->end - longest->start) longest = run;
  }
  if (longest) {
    shorten_graphs(finding, model, &nodes);
    callbacks_describe(finding, cause, &totals, streams.count);
    finding->is_common = cause == MANY_SHORT || cause == DRIVER_DELAY;
    if (finding->is_common) excuse_framework(finding);
    evidence_count(finding, "streams", streams.count);
    callbacks_add_evidence(finding, model, &totals, longest->frame);
    finding_relate_other_sites(finding, "also enqueued here");
    picture_timeline(finding, "Callbacks and the streams that wait for them");
  }
  map_free(&streams);
  map_free(&nodes.side_branches);
  map_free(&nodes.held_ns);
  finding_submit(finding);
}

// Returns the Cause of each run.
static uint8_t *classify_runs(const Model *model) {
  size_t count = model->callbacks.count;
  Map first_runs = {0};
  Totals *groups = allocate(count, sizeof *groups);  // at the index of a group's first run
  for (size_t i = 0; i < count; i++) {
    int64_t *first = map_slot(&first_runs, group_key(model, &model->callbacks.items[i]));
    if (!*first) *first = (int64_t)i + 1;
    add_totals(&groups[*first - 1], measure_run(model, i));
  }
  uint8_t *causes = allocate(count, 1);
  for (size_t i = 0; i < count; i++)
    causes[i] = cause_of(&groups[*map_slot(&first_runs, group_key(model, &model->callbacks.items[i])) - 1]);
  map_free(&first_runs);
  free(groups);
  return causes;
}

static void run(Analysis *analysis, const Model *model) {
  if (!model->callbacks.count) return;
  if (!model->timed_work_count)
    analysis_not_checked(analysis,
                         "without GPU times only callback bodies are seen, not the delays around them");
  uint8_t *causes = classify_runs(model);
  for (Cause cause = 0; cause < CAUSE_COUNT; cause++) report(analysis, model, causes, cause);
  free(causes);
}

const Rule callback_serialization_rule = {.name = "callback-serialization", .run = run};
