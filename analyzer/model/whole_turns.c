// Watch mode opens its windows, and --keep cuts off the past, in the middle of steps. Half a step would look
// like start-up, or like a step that is quick.
#include "analyzer/model/build.h"

static size_t window_of(const Model *model, const LoopTurn *turn) {
  return intervals_after(&model->windows, model->calls.items[turn->first].start);
}

// A job that runs or was killed lacks its last GPU times, so that its GPU would seem idle in those steps.
// Returns the first call that lacks them, or the number of calls.
static uint32_t end_of_gpu_times(const Model *model) {
  uint32_t end = (uint32_t)model->calls.count;
  for (const Op *op = ARRAY_END(model->ops) - 1;
       model->timed_work_count && op > model->ops.items && !op->timed; op--)
    if (op_is_work(op)) end = op->call;
  return end;
}

// How a run under --keep ends is the program's own doing.
static bool ends_by_itself(const Model *model, size_t window) {
  return model->mode != MODE_WATCH && window + 1 >= model->windows.count &&
         end_of_gpu_times(model) == model->calls.count;
}

static size_t end_of_window(const Model *model, const LoopTurns *turns, size_t first) {
  size_t end = first;
  while (end < turns->count && window_of(model, &turns->items[end]) == window_of(model, &turns->items[first]))
    end++;
  return end;
}

static void drop_turns_at_edges(const Model *model, LoopTurns *turns, Interval *times) {
  LoopTurns whole = {0};
  uint32_t timed_until = end_of_gpu_times(model);
  for (size_t first = 0, end; first < turns->count; first = end) {
    end = end_of_window(model, turns, first);
    bool keeps_last = ends_by_itself(model, window_of(model, &turns->items[first]));
    for (size_t at = first + 1; at + !keeps_last < end && turns->items[at].limit <= timed_until; at++)
      ARRAY_PUSH(whole, turns->items[at]);
  }
  // A loop that is left without turns keeps those it had.
  uint32_t has_turns = 0;
  for (size_t at = 0; at < whole.count; at++) has_turns |= 1U << whole.items[at].loop;
  size_t kept = 0, next = 0;
  for (size_t at = 0; at < turns->count; at++) {
    bool is_whole = next < whole.count && whole.items[next].first == turns->items[at].first;
    next += is_whole;
    if (!is_whole && has_turns >> turns->items[at].loop & 1) continue;
    times[kept] = times[at];
    turns->items[kept++] = turns->items[at];
  }
  turns->count = kept;
  free(whole.items);
}

void keep_whole_turns(Model *model, LoopTurns *turns, Interval *times) {
  if (model->mode != MODE_WATCH && !model->kept_from) return;
  drop_turns_at_edges(model, turns, times);
  Intervals host = {0}, all = {0};
  uint32_t next = 1;
  for (size_t first = 0, end; first < turns->count; first = end) {
    end = end_of_window(model, turns, first);
    const LoopTurn *last = &turns->items[end - 1];
    bool goes_on = ends_by_itself(model, window_of(model, last));
    for (; next < turns->items[first].first; next++) model->calls.items[next].marks &= ~MARK_IN_SCOPE;
    next = goes_on ? (uint32_t)model->calls.count : last->limit;
    intervals_add(&host, (Interval){call_gap(model, turns->items[first].first).start,
                                    goes_on ? model->end : model->calls.items[last->limit - 1].end});
    intervals_add(&all, (Interval){times[first].start, goes_on ? model->end : times[end - 1].end});
  }
  for (; next < model->calls.count; next++) model->calls.items[next].marks &= ~MARK_IN_SCOPE;
  intervals_merge(&host);
  intervals_merge(&all);
  intervals_clip(&model->host_scope, &host);
  intervals_clip(&model->scope, &all);
  free(host.items);
  free(all.items);
}
