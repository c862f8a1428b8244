// Launches that turn slow because their queue is full. Nothing is lost: the GPU sets the pace.
#include "analyzer/findings/rule.h"
#include "analyzer/model/clock_reads.h"
#include "analyzer/rules/queue_backpressure/wording.h"

enum { LEAST_BLOCKED = 8, FAR_APART = 256, LEAST_SLOWDOWN = 6, PICTURE_POINTS = 300 };

// The queue may have filled before the report's scope begins.
static bool was_blocked(const Call *call) {
  return (call->marks & MARK_QUEUE_FULL) && (call->marks & MARK_RECURS);
}

// Without GPU times a slow launch may have other reasons, but those do not take up most of a thread's time.
static bool is_full(const Model *model, const Queue *queue) {
  int64_t span = model->calls.items[queue->last_blocked].end - model->calls.items[queue->first_blocked].start;
  return queue->blocked >= LEAST_BLOCKED && (model->timed_work_count || 2 * queue->blocked_time >= span);
}

static bool launches_on(const Model *model, const Call *call, uint32_t stream) {
  return call->stream == stream && op_is_work(&model->ops.items[call->op]) && !call_waits_for_own_op(call);
}

// The call from which the queue filled up: the first launch after the stream was last empty or waited for.
static uint32_t start_of_filling(const Model *model, const Queue *queue) {
  uint32_t stream = model->calls.items[queue->first_blocked].stream, first = queue->first_blocked;
  for (uint32_t index = first; index; index--) {
    const Call *call = &model->calls.items[index];
    if (call_synchronizes(call) && call->thread == model->calls.items[first].thread) break;
    if (!launches_on(model, call, stream)) continue;
    if (model->ops.items[call->op].timed &&
        model->ops.items[call->op].end < model->calls.items[first].start - MILLISECOND)
      break;
    first = index;
  }
  return first;
}

static void draw_launch(Finding *finding, const Model *model, const Call *call, uint64_t number) {
  picture_point(finding, "launch call", (double)number, (double)call_duration(call) / MICROSECOND);
  const Op *op = &model->ops.items[call->op];
  if (op->timed) picture_point(finding, "GPU time", (double)number, (double)op_duration(op) / MICROSECOND);
}

static void measure(Finding *finding, const Model *model, const Queue *queue, Phase *before, Phase *after) {
  uint32_t first = start_of_filling(model, queue), stream = model->calls.items[first].stream;
  uint32_t stride = (queue->last_blocked - first) / PICTURE_POINTS + 1;
  Durations quick = {0};
  picture_series(finding, "Launches turn slow when the queue is full", "launch number", "microseconds");
  for (uint32_t index = first; index <= queue->last_blocked; index++) {
    const Call *call = &model->calls.items[index];
    if (!launches_on(model, call, stream)) continue;
    if ((before->count + after->count) % stride == 0)
      draw_launch(finding, model, call, before->count + after->count + 1);
    Phase *phase = index < queue->first_blocked ? before : after;
    phase->count++;
    phase->host += call_duration(call);
    phase->gpu += op_duration(&model->ops.items[call->op]);
    if (phase == before) ARRAY_PUSH(quick, call_duration(call));
  }
  // A launch that was preempted says nothing about the rest. A full queue, though, may make room for many at
  // once.
  before->usual = median_of(&quick);
  after->usual = mean(after->host, after->count);
  free(quick.items);
}

// Tracing makes a queue fill sooner, so the launches must be enough to fill it untraced too.
static bool is_striking(Phase before, Phase after) {
  return before.count + after.count > QUEUE_DEPTH && after.usual >= LEAST_SLOWDOWN * before.usual;
}

static Interval time_full(const Model *model, const Queue *queue) {
  return (Interval){model->calls.items[queue->first_blocked].start,
                    model->calls.items[queue->last_blocked].end};
}

// Whether the user's code reads the clock amid the slow launches, and so sees them turn slow.
static bool is_timed(const Model *model, const Queue *queue) {
  Interval full = time_full(model, queue);
  ClockReads reads = clock_reads_load(model);
  size_t count = 0;
  for (size_t i = 0; i < reads.count && count < LEAST_BLOCKED; i++) {
    const ClockRead *read = &reads.items[i];
    count += read->thread == model->calls.items[queue->first_blocked].thread && read->time > full.start &&
             read->time < full.end && clock_read_is_users(model, read->stack);
  }
  free(reads.items);
  return count >= LEAST_BLOCKED;
}

static bool ends_with_blocked_launch(const Model *model, uint32_t thread, Interval held) {
  const Call *launch = &model->calls.items[call_around(model, thread, held.end - CLOCK_SKEW)];
  return length_of(held) > PLAUSIBLE_DELAY && was_blocked(launch) && launch->end <= held.end + CLOCK_SKEW;
}

// A blocked launch may keep the driver's lock or the GIL, and other threads may need the same queue.
static bool holds_up_other_threads(const Model *model, const Queue *queue) {
  uint32_t thread = 0;
  size_t count = 0;
  for (uint32_t index = queue->first_blocked; index <= queue->last_blocked; index++) {
    const Call *call = &model->calls.items[index];
    if (call->stack != call->blamed_stack) continue;
    if (!thread && was_blocked(call)) thread = call->thread;
    if (thread && call->thread != thread && !call_synchronizes(call))
      count +=
          was_blocked(call) || ends_with_blocked_launch(model, thread, (Interval){call->start, call->end});
  }
  for (size_t i = 0; thread && i < model->waits.count; i++) {
    const Wait *wait = &model->waits.items[i];
    count += wait->kind == WAIT_GIL && wait->thread != thread &&
             ends_with_blocked_launch(model, thread, (Interval){wait->start, wait->end});
  }
  return count >= LEAST_BLOCKED;
}

// A full queue is the normal state of a GPU-bound loop. It matters only to whoever expects a quick launch.
static bool surprises(const Model *model, const Queue *queue) {
  return model->calls.items[queue->first_blocked].kind == KIND_GRAPH_LAUNCH || is_timed(model, queue) ||
         holds_up_other_threads(model, queue);
}

static void run(Analysis *analysis, const Model *model) {
  Queue *queues = allocate(model->streams.count, sizeof *queues);
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    if (!was_blocked(call) || call_is_claimed(analysis, index)) continue;
    Queue *queue = &queues[call->stream];
    // A slow launch on its own was preempted: a full queue holds up the next ones too.
    if (queue->blocked < LEAST_BLOCKED && index - queue->last_blocked > FAR_APART) *queue = (Queue){0};
    if (!queue->blocked++) queue->first_blocked = index;
    queue->last_blocked = index;
    queue->blocked_time += call_duration(call);
    if (call_in_scope(call))
      queue->time_in_scope += intervals_overlap(&model->scope, (Interval){call->start, call->end});
  }
  const Queue *fullest = NULL;
  for (const Queue *queue = queues; queue < queues + model->streams.count; queue++)
    if (is_full(model, queue) && (!fullest || queue->time_in_scope > fullest->time_in_scope)) fullest = queue;
  if (fullest && fullest->time_in_scope >= analysis_threshold(analysis) / 4) {
    Finding *finding = finding_start(analysis, "kernel-launches");
    for (uint32_t index = 1; index < model->calls.count; index++) {
      const Call *call = &model->calls.items[index];
      if (was_blocked(call) && is_full(model, &queues[call->stream])) finding_add_call(finding, index);
    }
    Phase before = {0}, after = {0};
    measure(finding, model, fullest, &before, &after);
    finding->weighing = fullest->time_in_scope >= analysis_threshold(analysis) &&
                                is_striking(before, after) && surprises(model, fullest)
                            ? WEIGH_FINDING
                            : WEIGH_NOTE;
    queue_describe(finding, model, fullest, before, after);
    finding_submit(finding);
  }
  free(queues);
}

const Rule queue_backpressure_rule = {.name = "queue-backpressure", .run_on_rest = run};
