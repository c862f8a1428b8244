#include "analyzer/model/launch_queue.h"

#include "analyzer/model/build.h"
#include "analyzer/model/search.h"

// A queue holds fewer launches where they are large or traced, but never this few.
enum { LEAST_FULL_QUEUE = 96 };
// Host functions take far more room: 56 fill it on an H100.
enum { LEAST_BEHIND_HOST_FUNCTIONS = 8 };

static size_t done_by(const LaunchQueue *queue, const Model *model, int64_t time) {
  size_t done;
  FIRST_NOT(done, queue->work.count, model->ops.items[queue->work.items[at]].end <= time);
  return done;
}

// A launch that is slow while much is queued waited for the op that ended last within it.
static bool link_to_full_queue(const LaunchQueue *queue, const Model *model, Call *call) {
  size_t done = done_by(queue, model, call->end), left = queue->work.count - done;
  if (!done || left < (model->callbacks.count ? LEAST_BEHIND_HOST_FUNCTIONS : LEAST_FULL_QUEUE)) return false;
  uint32_t freed = queue->work.items[done - 1], next = model->ops.items[freed].next;
  const Op *after = &model->ops.items[next];
  if (after->kind == OP_CALLBACK && after->timed && after->end <= call->end) freed = next;
  if (model->ops.items[freed].end <= call->start - (left < LEAST_FULL_QUEUE ? 0 : CLOCK_SKEW)) return false;
  if (left >= LEAST_FULL_QUEUE) call->marks |= MARK_QUEUE_FULL;
  call_await(call, freed);
  return true;
}

static bool mark_without_gpu_times(const LaunchQueue *queue, const Model *model, Call *call,
                                   int64_t drained) {
  size_t done = (size_t)later((int64_t)queue->known_done, (int64_t)done_by(queue, model, drained));
  if (queue->work.count - done >= LEAST_FULL_QUEUE) call->marks |= MARK_QUEUE_FULL;
  return call->marks & MARK_QUEUE_FULL;
}

// It falls fast and rises slowly, so that first launches and other outliers leave no mark.
static void learn_cost(LaunchQueue *queue, double cost) {
  if (!queue->work.count)
    queue->usual_cost = cost;
  else
    queue->usual_cost = cost < queue->usual_cost ? (queue->usual_cost + cost) / 2 : queue->usual_cost * 1.02;
}

void queue_link(LaunchQueue *queue, const Model *model, Call *call, int64_t drained) {
  bool timed = model->ops.items[call->op].timed;
  double cost = (double)call_duration(call);
  if (cost > 3 * queue->usual_cost + 5 * MICROSECOND &&
      (timed ? link_to_full_queue(queue, model, call) : mark_without_gpu_times(queue, model, call, drained)))
    return;
  learn_cost(queue, cost);
  // It did not block, but it would if an edit let the host run a whole queue ahead.
  uint32_t ahead =
      timed && queue->work.count >= QUEUE_DEPTH ? queue->work.items[queue->work.count - QUEUE_DEPTH] : 0;
  if (model->ops.items[ahead].end <= call->start) call_await(call, ahead);
}

void queue_note_done(LaunchQueue *queue, uint32_t op) {
  while (queue->known_done < queue->work.count && queue->work.items[queue->known_done] <= op)
    queue->known_done++;
}
