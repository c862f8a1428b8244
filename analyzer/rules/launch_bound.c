// Kernels that are shorter than their launches: the GPU waits for each next one.
#include "analyzer/findings/host_gaps.h"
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

static bool could_be_a_node(const Launches *launches, uint32_t index) {
  const Call *call = &launches->model->calls.items[index];
  const Op *op = &launches->model->ops.items[call->op];
  // JAX follows each launch with a callback that says that it is done.
  bool orders = call->kind == KIND_EVENT_RECORD || call->kind == KIND_STREAM_WAIT_EVENT ||
                (call->kind == KIND_CALLBACK && op_duration(op) < LONG_GAP);
  bool works = op_is_work(op) && op->timed && !call_waits_for_own_op(call);
  return (works || (orders && call->op)) && call_in_scope(call) && (call->marks & MARK_RECURS) &&
         !call_is_claimed(launches->analysis, index);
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

static void end_run(Launches *launches, Run *run) {
  const Model *model = launches->model;
  bool starves = run->count && starves_the_gpu(model, run);
  for (size_t i = 0; starves && i < run->count; i++) {
    uint32_t index = run->calls[i];
    const Call *call = &model->calls.items[index];
    const Op *op = &model->ops.items[call->op];
    // The first launch stands for that of the graph.
    if (i || run->continues) {
      edit_into_graph(&launches->finding->edits, index);
      finding_claim_gap(launches->finding, index);
      launches->host += length_of(call_gap(model, index));
    }
    launches->host += call_duration(call);
    if (op->kind == OP_CALLBACK) edit_op_duration(&launches->finding->edits, call->op, 0);
    if (!op_is_work(op)) continue;
    finding_add_call(launches->finding, index);
    launches->gpu += op_duration(op);
    launches->counts[op->kind == OP_MEMSET ? OP_COPY : op->kind]++;
  }
  run->continues = starves && run->count == LONGEST_RUN;
  run->count = 0;
}

static void scan_thread(Launches *launches, const Thread *thread) {
  const Model *model = launches->model;
  Run run = {0};
  for (size_t i = 0; i < thread->calls.count; i++) {
    uint32_t index = thread->calls.items[i];
    const Call *call = &model->calls.items[index];
    int64_t gap = length_of(call_gap(model, index));
    bool pauses = gap >= LONG_GAP && gap - call_own_time(model, index, false) >= LONG_GAP;
    pauses |= is_brief_host_work(model, index);
    if (pauses || (call->marks & MARK_WOKEN) || call_synchronizes(call)) end_run(launches, &run);
    if (could_be_a_node(launches, index)) run.calls[run.count++] = index;
    if (run.count == LONGEST_RUN) end_run(launches, &run);
  }
  end_run(launches, &run);
}

static void run(Analysis *analysis, const Model *model) {
  Launches launches = {
      .analysis = analysis, .model = model, .finding = finding_start(analysis, "small-kernels")};
  launches.finding->is_common = true;
  for (size_t i = 1; i < model->threads.count; i++)
    if (model->threads.items[i].enqueues) scan_thread(&launches, &model->threads.items[i]);
  if (launches.finding->count < LEAST_LAUNCHES) {
    finding_discard(launches.finding);
    return;
  }
  launches_describe(&launches);
  finding_submit(launches.finding);
}

const Rule launch_bound_rule = {"launch-bound", NEEDS_GPU_TIMES, run};
