// The GPU's idle time, under the stacks of the thread that ends it. Each idle interval is walked backwards
// from the call whose work comes next.
#include "analyzer/analysis/accounting.h"
#include "analyzer/findings/host_gaps.h"
#include "analyzer/profile/weights.h"

static Place place_of_wait(Weights *weights, const Wait *wait) {
  static const char *const NAMES[WAIT_KINDS] = {
      [WAIT_SLEEP] = "sleeps",          [WAIT_THREAD] = "waits for a thread",
      [WAIT_GIL] = "waits for the GIL", [WAIT_SOCKET] = "waits for a socket",
      [WAIT_PIPE] = "waits for a pipe", [WAIT_TERMINAL] = "waits for a terminal",
      [WAIT_FILE] = "waits for a file", [WAIT_POLL] = "waits in poll"};
  return (Place){
      .stacks.own = wait->stack,
      .leaf = lasting_label(weights, wait->kind == WAIT_GIL ? LABEL_GIL : LABEL_BLOCKED, NAMES[wait->kind])};
}

// A short gap is the way to the next call. Of a long one, only the frames around both calls are known.
static Place place_of_gap(Weights *weights, uint32_t index) {
  const Model *model = weights->labels->model;
  const Call *call = &model->calls.items[index];
  if (length_of(call_gap(model, index)) < LONG_GAP)
    return place_of_call(weights, index,
                         lasting_label(weights, LABEL_HOST_WORK, "host work before the call"));
  return (Place){.stacks = stacks_of_call(call),
                 .is_between = true,
                 .since = stacks_of_call(&model->calls.items[call->previous])};
}

static void weigh_unsampled_gap(Weights *weights, uint32_t call, Interval left) {
  if (!length_of(left)) return;
  size_t count;
  const Wait *waits = call_waits(weights->labels->model, call, &count);
  Place place = place_of_gap(weights, call);
  for (size_t i = 0; i < count && waits[i].start < left.end; i++) {
    Interval wait = interval_within((Interval){waits[i].start, waits[i].end}, left);
    if (!length_of(wait)) continue;
    weights_add(weights, place, (Interval){left.start, wait.start});
    weights_add(weights, place_of_wait(weights, &waits[i]), wait);
    left.start = wait.end;
  }
  weights_add(weights, place, left);
}

static void weigh_gap(Weights *weights, uint32_t index, Interval left) {
  const Model *model = weights->labels->model;
  const Call *call = &model->calls.items[index];
  size_t count;
  const Sample *samples = samples_during(model, call->thread, left, &count);
  for (size_t i = 0; i < count; i++) {
    Interval sampled = interval_within(samples[i].when, left);
    if (!length_of(sampled)) continue;
    weigh_unsampled_gap(weights, index, (Interval){left.start, sampled.start});
    Place place = place_of_sample(weights, &samples[i]);
    // A thread that has no core may have left no stack either.
    if (!samples[i].stack) place.stacks = stacks_of_call(call);
    place.stacks.caller = stacks_of_call(call).caller;
    weights_add(weights, place, sampled);
    left.start = sampled.end;
  }
  weigh_unsampled_gap(weights, index, left);
}

static void weigh_call(Weights *weights, uint32_t call, Interval left) {
  const Model *model = weights->labels->model;
  Place inside = place_of_call(weights, call, lasting_label(weights, LABEL_CALL, call_name(model, call)));
  size_t count;
  const Sample *samples = samples_during(model, model->calls.items[call].thread, left, &count);
  // Other samples only span a short call, and say nothing of it.
  for (size_t i = 0; i < count; i++) {
    Interval stalled = interval_within(samples[i].when, left);
    if (samples[i].state != SAMPLE_RUNNABLE || !length_of(stalled)) continue;
    weights_add(weights, inside, (Interval){left.start, stalled.start});
    weights_add(weights, place_of_call(weights, call, sample_label(weights->labels, &samples[i])), stalled);
    left.start = stalled.end;
  }
  weights_add(weights, inside, left);
}

// Takes what is left from `start` on.
static Interval take_from(Interval *left, int64_t start) {
  Interval piece = {earlier(later(start, left->start), left->end), left->end};
  left->end = piece.start;
  return piece;
}

// A library's thread that is handed work has only waited for the thread that hands it over.
static const Wake *handover_to(const Model *model, uint32_t call) {
  size_t count;
  const Wake *wakes = call_wakes(model, call, &count);
  return count && wakes[count - 1].by_call && wakes[count - 1].by_gap && call_is_delegated(model, call)
             ? &wakes[count - 1]
             : NULL;
}

static void walk_back(Weights *weights, uint32_t index, Interval left) {
  const Model *model = weights->labels->model;
  const Call *calls = model->calls.items;
  uint32_t delay = lasting_label(weights, LABEL_CALL, "from the call to the work's start");
  weights_add(weights, place_of_call(weights, index, delay), take_from(&left, calls[index].end));
  uint32_t thread = calls[index].thread;
  if (calls[index].start > left.end)
    index = model->threads.items[thread].calls.items[thread_position(model, thread, left.end)];
  while (index && length_of(left)) {
    weigh_call(weights, index, take_from(&left, calls[index].start));
    const Wake *handover = handover_to(model, index);
    uint32_t before = handover ? handover->by_call : calls[index].previous;
    weigh_gap(weights, handover ? handover->by_gap : index, take_from(&left, calls[before].end));
    index = before;
  }
}

void weigh_idle_time(Weights *weights) {
  const Model *model = weights->labels->model;
  if (!model->timed_work_count) return;
  const Intervals *busy = model->busy;
  uint32_t *starters = find_starters(model, busy);
  for (size_t i = 0; i <= busy->count; i++) {
    Interval idle = {i ? busy->items[i - 1].end : model->start,
                     i < busy->count ? busy->items[i].start : model->end};
    if (intervals_overlap(&model->scope, idle)) walk_back(weights, starters[i], idle);
  }
  free(starters);
}
