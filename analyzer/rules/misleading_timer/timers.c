#include "analyzer/rules/misleading_timer/timers.h"

#include "analyzer/findings/rule.h"
#include "analyzer/model/search.h"

// Two reads this close measure nothing: one timer stops and the next starts, or two start together.
#define BACK_TO_BACK (50 * MICROSECOND)
// The same where the program may print in between, and nothing repeats to show the usual time.
#define SOON_AFTER MILLISECOND

// The most that lies between a clock read and the CUDA call on the next line.
#define DIRECT_LAUNCH (8 * MICROSECOND)
#define LIBRARY_LAUNCH (40 * MICROSECOND)

enum { MAX_NESTING = 16, SAMPLED_READS = 256 };

// JAX makes no call to wait for the GPU: the thread sleeps until a callback wakes it.
static int64_t first_wait_for_callback(const Model *model, uint32_t thread, Interval when) {
  const Indexes *calls = &model->threads.items[thread].calls;
  for (size_t at = thread_position(model, thread, when.start); model->callbacks.count && at < calls->count;
       at++) {
    size_t count;
    const Wait *waits = call_waits(model, calls->items[at], &count);
    for (size_t i = 0; i < count; i++)
      if (waits[i].by_callback && waits[i].start >= when.start && waits[i].start < when.end)
        return waits[i].start;
    if (model->calls.items[calls->items[at]].start >= when.end) break;
  }
  return 0;
}

static void add_calls(const Model *model, const Indexes *calls, Interval when, Activity *activity) {
  size_t position;
  FIRST_NOT(position, calls->count, model->calls.items[calls->items[at]].start < when.start);
  for (; position < calls->count && model->calls.items[calls->items[position]].start < when.end; position++) {
    const Call *call = &model->calls.items[calls->items[position]];
    const Op *op = &model->ops.items[call->op];
    bool syncs = is_sync(call->kind);
    bool fetches = op->kind == OP_COPY && call_source_memory(call) == MEMORY_DEVICE &&
                   call_destination_memory(call) != MEMORY_DEVICE;
    activity->syncs |= syncs;
    activity->queue_was_full |= (call->marks & MARK_QUEUE_FULL) != 0;
    activity->fetches |= fetches;
    activity->waits_first |= (syncs || fetches) && !activity->kernels;
    if (!op_is_work(op)) continue;
    activity->work++;
    activity->kernels += op_computes(op);
    if (!op->timed || op->waits_for_peer) continue;
    activity->gpu.start = activity->gpu.end ? earlier(activity->gpu.start, op->start) : op->start;
    activity->gpu.end = later(activity->gpu.end, op->end);
    activity->busy_ns = model_duration(activity->busy_ns + op->end - op->start);
  }
}

Activity timers_activity(const Timers *timers, uint32_t thread, Interval when) {
  Activity activity = {0};
  add_calls(timers->model, &timers->model->threads.items[thread].calls, when, &activity);
  add_calls(timers->model, &timers->delegated, when, &activity);
  int64_t waits_at = first_wait_for_callback(timers->model, thread, when);
  if (waits_at) {
    Activity before = {0};
    add_calls(timers->model, &timers->model->threads.items[thread].calls, (Interval){when.start, waits_at},
              &before);
    activity.syncs = true;
    activity.waits_first |= !before.kernels;
  }
  return activity;
}

static const Read *neighbour(const Timers *timers, size_t index, int step) {
  const Read *reads = timers->reads.reads.items;
  size_t other = index + step;
  return other < timers->reads.reads.count && reads[other].thread == reads[index].thread ? &reads[other]
                                                                                         : NULL;
}

static const Place *place_of(const Timers *timers, const Read *read) {
  return &timers->reads.places.items[read->place];
}

// From a read until the thread's next one.
static Activity activity_after(const Timers *timers, size_t index) {
  const Read *read = &timers->reads.reads.items[index], *next = neighbour(timers, index, 1);
  return timers_activity(timers, read->thread, (Interval){read->time, next ? next->time : INT64_MAX});
}

static bool same_count(const Timers *timers, const Place *a, const Place *b) {
  int64_t least = earlier((int64_t)a->count, (int64_t)b->count);
  int64_t excess = later((int64_t)a->count, (int64_t)b->count) - least;
  // The trace, or any of its windows, may end between the two.
  return excess <= earlier(least / 4, later(1, (int64_t)timers->model->resumptions.count));
}

static bool usually_back_to_back(const Timers *timers, uint32_t first, uint32_t second) {
  const Read *reads = timers->reads.reads.items;
  size_t from = timers->reads.places.items[first].first;
  Durations distances = {0};
  for (size_t i = from; i + 1 < timers->reads.reads.count && i < from + SAMPLED_READS; i++)
    if (reads[i].place == first && reads[i + 1].place == second)
      ARRAY_PUSH(distances, activity_after(timers, i).work ? INT64_MAX : reads[i + 1].time - reads[i].time);
  bool close = distances.count && median_of(&distances) < BACK_TO_BACK;
  free(distances.items);
  return close;
}

// Returns the innermost open place that this one closes, and takes it out; or -1.
static int64_t take_start(const Timers *timers, Indexes *open, uint32_t stop) {
  const Place *places = timers->reads.places.items;
  for (size_t depth = 1; depth <= open->count && depth <= MAX_NESTING; depth++) {
    uint32_t *start = &open->items[open->count - depth];
    if (!same_count(timers, &places[*start], &places[stop])) continue;
    if (usually_back_to_back(timers, *start, stop)) return -1;
    uint32_t found = *start;
    for (; start + 1 < ARRAY_END(*open); start++) start[0] = start[1];
    open->count--;
    return found;
  }
  return -1;
}

// For each place that is read more than once: 1 + the place that it pairs with, or 0.
static uint32_t *pair_repeated_places(const Timers *timers) {
  uint32_t *partners = allocate(timers->reads.places.count, sizeof *partners);
  Indexes open = {0};
  for (size_t i = 0; i < timers->reads.reads.count; i++) {
    const Read *read = &timers->reads.reads.items[i];
    if (!neighbour(timers, i, -1)) open.count = 0;
    if (place_of(timers, read)->first != i || place_of(timers, read)->count == 1) continue;
    int64_t start = take_start(timers, &open, read->place);
    if (start < 0) {
      ARRAY_PUSH(open, read->place);
    } else {
      partners[read->place] = start + 1;
      partners[start] = read->place + 1;
    }
  }
  free(open.items);
  return partners;
}

// The program goes on to synchronize and read the clock again: it may be timing the launches on purpose.
static const Read *read_after_sync(const Timers *timers, size_t stop) {
  const Read *next = neighbour(timers, stop, 1);
  if (!next ||
      !same_count(timers, place_of(timers, next), place_of(timers, &timers->reads.reads.items[stop])))
    return NULL;
  Activity after = activity_after(timers, stop);
  return after.syncs && !after.work ? next : NULL;
}

static bool is_single_stop(const Timers *timers, size_t index) {
  const Read *read = &timers->reads.reads.items[index];
  const Read *start = neighbour(timers, index, -1), *next = neighbour(timers, index, 1);
  if (!start || place_of(timers, start)->count != 1) return false;
  if (read_after_sync(timers, index)) {
    // That read needs a start of its own, or it is this timer's real stop.
    const Read *outer = neighbour(timers, index - 1, -1);
    return outer && place_of(timers, outer)->count == 1;
  }
  // A read that is followed by launches, or by host work and another read, is a start.
  Activity after = activity_after(timers, index);
  return after.waits_first || (!after.work && (!next || next->time - read->time < SOON_AFTER));
}

// Returns the start of the timer that the place's first read stops, or -1.
static int64_t start_of(const Timers *timers, const uint32_t *partners, uint32_t stop) {
  const Place *places = timers->reads.places.items;
  size_t index = places[stop].first;
  const Read *before = neighbour(timers, index, -1);
  if (!before) return -1;
  if (places[stop].count == 1) return is_single_stop(timers, index) ? (int64_t)before->place : -1;
  if (partners[stop] && places[partners[stop] - 1].first < index) {
    const Read *next = read_after_sync(timers, index);
    return next && !partners[next->place] ? -1 : (int64_t)partners[stop] - 1;
  }
  // Phases share their reads, and the phase that fetches the result pays for the one before.
  Activity after = activity_after(timers, index);
  bool phases =
      same_count(timers, place_of(timers, before), &places[stop]) && after.fetches && !after.kernels;
  return phases ? (int64_t)before->place : -1;
}

// A helper that only reads the clock is followed by the work at once. One that stamps a line of a log first
// has to format and write it.
static bool stamps_a_log(const Timers *timers, uint32_t start, uint32_t stop) {
  const Model *model = timers->model;
  const Place *places = timers->reads.places.items;
  if (!read_by_one_helper(model, places[start].stack, places[stop].stack)) return false;
  Durations excess = {0};
  for (size_t i = places[start].first;
       i < timers->reads.reads.count && i < places[start].first + SAMPLED_READS; i++) {
    const Read *read = &timers->reads.reads.items[i];
    const Indexes *calls = &model->threads.items[read->thread].calls;
    size_t next = thread_position(model, read->thread, read->time);
    if (read->place != start || next == calls->count) continue;
    bool direct = !(call_traits(model, calls->items[next]).flags & (TRAIT_PYTHON | TRAIT_THROUGH_LIBRARY));
    ARRAY_PUSH(excess, model->calls.items[calls->items[next]].start - read->time -
                           call_own_time(model, calls->items[next], false) - model->hook_cost_ns -
                           (direct ? DIRECT_LAUNCH : LIBRARY_LAUNCH));
  }
  bool delays = median_of(&excess) > 0;
  free(excess.items);
  return delays;
}

Timers timers_find(const Model *model) {
  Timers timers = {.model = model, .reads = reads_load(model)};
  if (!timers.reads.reads.count) return timers;
  for (uint32_t call = 1; call < model->calls.count; call++)
    if (model->calls.items[call].blamed_stack != model->calls.items[call].stack)
      ARRAY_PUSH(timers.delegated, call);
  uint32_t *partners = pair_repeated_places(&timers);
  for (uint32_t stop = 0; stop < timers.reads.places.count; stop++) {
    int64_t start = timers.reads.places.items[stop].count ? start_of(&timers, partners, stop) : -1;
    if (start >= 0 && !stamps_a_log(&timers, start, stop)) ARRAY_PUSH(timers.timers, (Timer){start, stop});
  }
  free(partners);
  return timers;
}

void timers_free(Timers *timers) {
  reads_free(&timers->reads);
  free(timers->delegated.items);
  free(timers->timers.items);
}
