// The legacy default stream waits for all blocking streams and they all wait for it, and every thread that
// names no stream shares it.
#include "analyzer/findings/sites.h"
#include "analyzer/model/shared_memory.h"
#include "analyzer/rules/default_stream/wording.h"

typedef enum { STAYS, TO_TASK_STREAM, TO_OWN_STREAM } Move;

typedef struct {
  Tally tally;
  uint32_t task_stream;  // the blocking stream that its thread had used last
  uint32_t sample;       // a call from the middle of its run
  uint64_t barriers;     // calls that had other streams to wait for, or follow one that had
  bool task_varies;
  Move move;
} LegacySite;

// Follows the ops in their order, to know what surrounds each one of the default stream.
typedef struct {
  const Model *model;
  uint32_t *task_streams;  // by thread
  bool several_tasks;      // more than one blocking stream has had work
  uint32_t last_task;
} Walk;

static bool is_legacy(const Model *model, const Op *op) {
  return model->streams.items[op->stream].kind == STREAM_LEGACY;
}

static bool has_barrier(const Model *model, uint32_t op) {
  size_t count;
  const Edge *edges = op_edges(model, op, &count);
  return count && edges[0].kind == EDGE_BARRIER;
}

// Returns whether the op is one of the default stream's that a rule may still move.
static bool step(Walk *walk, const Analysis *analysis, uint32_t index) {
  const Model *model = walk->model;
  const Op *op = &model->ops.items[index];
  const Call *call = &model->calls.items[op->call];
  if (op->kind == OP_JOIN) return false;
  if (is_legacy(model, op)) return call_in_scope(call) && !call_is_claimed(analysis, op->call);
  if (!op_is_work(op) || model->streams.items[op->stream].kind == STREAM_NON_BLOCKING) return false;
  walk->several_tasks |= walk->last_task && walk->last_task != op->stream;
  walk->last_task = walk->task_streams[call->thread] = op->stream;
  return false;
}

static void count_sites(const Analysis *analysis, Walk *walk, Sites *sites) {
  const Model *model = walk->model;
  for (uint32_t index = 1; index < model->ops.count; index++) {
    if (!step(walk, analysis, index)) continue;
    uint32_t call = model->ops.items[index].call, task = walk->task_streams[model->calls.items[call].thread];
    LegacySite *site = sites_count(sites, call);
    site->barriers += has_barrier(model, index) || has_barrier(model, model->ops.items[index].previous);
    site->task_varies |= site->task_stream && task != site->task_stream;
    site->task_stream = task;
    if (!(site->tally.count & (site->tally.count - 1))) site->sample = call;
  }
}

// A line that serves one stream after another belongs on each in turn, and any other with the stream whose
// memory it uses. Where there are several of those, the barrier is what keeps the program right.
static Move choose_move(const Model *model, const LegacySite *site) {
  if (!tally_recurs(model, &site->tally) || !site->barriers) return STAYS;
  if (site->task_varies) return TO_TASK_STREAM;
  uint32_t op = model->calls.items[site->sample].op;
  if (!op_is_work(&model->ops.items[op])) return site->task_stream ? TO_TASK_STREAM : STAYS;
  if (!op_shares_memory(model, op, 0)) return TO_OWN_STREAM;
  return op_shares_memory(model, op, site->task_stream) ? STAYS : TO_TASK_STREAM;
}

static void add_op(Finding *finding, const Model *model, const Op *op) {
  finding_add(finding, model->calls.items[op->call].blamed_stack, (Interval){op->start, op->end});
  finding_claim_call(finding, op->call);
}

static void submit(Finding *finding, const char *picture_title) {
  finding->yields_as_note = true;
  finding_relate_other_sites(finding, "also uses the default stream");
  picture_timeline(finding, picture_title);
  finding_submit(finding);
}

static void move_op(Finding *finding, const Walk *walk, uint32_t index, Move move) {
  const Op *op = &walk->model->ops.items[index];
  const Call *call = &walk->model->calls.items[op->call];
  uint32_t task = walk->task_streams[call->thread];
  if (move == TO_TASK_STREAM && task)
    edit_move_to_stream(&finding->edits, index, task);
  else
    edit_own_stream(&finding->edits, index);
  // On a stream, a copy takes the Async form. With no other stream to feed, its wait is a hidden sync.
  if (move == TO_TASK_STREAM && walk->several_tasks && call_waits_for_own_op(call))
    edit_no_wait(&finding->edits, op->call);
}

static void find_barriers(Analysis *analysis, const Model *model) {
  Walk walk = {.model = model, .task_streams = allocate(model->threads.count, sizeof(uint32_t))};
  Sites sites = SITES(model, LegacySite);
  count_sites(analysis, &walk, &sites);
  for (size_t i = 0; i < sites.records.count; i++) {
    LegacySite *site = (LegacySite *)sites.records.items[i];
    site->move = choose_move(model, site);
  }
  Finding *finding = finding_start(analysis, "barrier");
  Map streams = {0};
  int64_t waited = 0;
  for (uint32_t index = 1; index < model->ops.count; index++) {
    const Op *op = &model->ops.items[index];
    if (op_is_work(op) && !is_legacy(model, op) && has_barrier(model, index)) map_slot(&streams, op->stream);
    const LegacySite *site = step(&walk, analysis, index) ? sites_find(&sites, op->call) : NULL;
    if (!site || site->move == STAYS) continue;
    add_op(finding, model, op);
    move_op(finding, &walk, index, site->move);
    waited += later(0, op_ready(model, index) -
                           later(model->calls.items[op->call].start, model->ops.items[op->previous].end));
  }
  default_stream_describe_barrier(finding, streams.count, waited);
  submit(finding, "Streams take turns around the default stream");
  map_free(&streams);
  sites_free(&sites);
  free(walk.task_streams);
}

// An op of the user's own thread that queued behind another such thread's.
static bool queued_behind_other_thread(const Model *model, const Op *op) {
  const Op *ahead = &model->ops.items[op->previous];
  const Call *call = &model->calls.items[op->call], *other = &model->calls.items[ahead->call];
  return is_legacy(model, op) && op->kind == OP_KERNEL && op->previous && other->thread != call->thread &&
         ahead->end > call->end && call->stack == call->blamed_stack && other->stack == other->blamed_stack;
}

static void find_shared_use(Analysis *analysis, const Model *model) {
  Finding *finding = finding_start(analysis, "shared-by-threads");
  Map threads = {0};
  Tally tally = {0};
  uint32_t sample = 0;
  for (const Op *op = model->ops.items + 1; op < model->ops.items + model->ops.count; op++) {
    if (!queued_behind_other_thread(model, op) || call_is_claimed(analysis, op->call)) continue;
    add_op(finding, model, op);
    map_slot(&threads, model->calls.items[op->call].thread);
    map_slot(&threads, model->calls.items[model->ops.items[op->previous].call].thread);
    tally_add(&tally, model, op->call);
    if (!(tally.count & (tally.count - 1))) sample = op->call;
  }
  if (tally_recurs(model, &tally) && !threads_share_memory(model, sample)) {
    for (uint32_t index = 1; index < model->ops.count; index++) {
      const Op *op = &model->ops.items[index];
      if (is_legacy(model, op) && map_find(&threads, model->calls.items[op->call].thread))
        edit_own_stream(&finding->edits, index);
    }
  }
  if (finding->edits.count) {
    default_stream_describe_sharing(finding, threads.count);
    submit(finding, "The threads' kernels run one at a time");
  } else {
    finding_discard(finding);
  }
  map_free(&threads);
}

static void run(Analysis *analysis, const Model *model) {
  bool any_barrier = false;
  for (size_t i = 1; i < model->edges.count; i++) any_barrier |= model->edges.items[i].kind == EDGE_BARRIER;
  if (any_barrier) find_barriers(analysis, model);
  if (model->threads.count > 2) find_shared_use(analysis, model);
}

const Rule default_stream_rule = {.name = "default-stream", .needs = NEEDS_GPU_TIMES, .run = run};
