// Dependencies between threads. Host locks are invisible, so they are inferred: a thread that wakes just
// after another thread's call, or a callback, was woken by it.
#include "analyzer/model/build.h"
#include "analyzer/model/search.h"

static const int64_t WAKE_DELAY = MILLISECOND;
// Some runtimes block without the calls that are recorded as waits. A hand-off must then be much closer.
static const int64_t UNSEEN_WAKE_DELAY = 100 * MICROSECOND, UNSEEN_WAIT = 500 * MICROSECOND;

// A moment at which a thread may have signalled another.
typedef struct {
  int64_t time;
  uint32_t call, op;
} Signal;

typedef ARRAY(Signal) Signals;

static int by_time(const void *a, const void *b) {
  return COMPARE(((const Signal *)a)->time, ((const Signal *)b)->time);
}

static bool is_idle_query(const Call *call) {
  return (call->kind == KIND_EVENT_QUERY || call->kind == KIND_STREAM_QUERY) && !(call->marks & MARK_WAITS);
}

// A thread that hands work over and then waits for it signals just before it blocks.
static void add_hand_overs(const Model *model, Signals *signals) {
  for (size_t i = 0; i < model->waits.count; i++) {
    const Wait *wait = &model->waits.items[i];
    uint32_t before = model->calls.items[wait->call].previous;
    if (wait->kind != WAIT_THREAD || !before ||
        (i && wait[-1].call == wait->call && wait[-1].kind == WAIT_THREAD))
      continue;
    ARRAY_PUSH(*signals,
               (Signal){later(model->calls.items[before].end, wait->start - UNSEEN_WAIT), before, 0});
  }
}

// The calls whose end is far from their start, the ends of threads, hand-overs and callbacks. All other
// calls are found by their start.
static Signals late_signals(const Model *model) {
  Signals signals = {0};
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    if (call_duration(call) > UNSEEN_WAKE_DELAY && !is_idle_query(call))
      ARRAY_PUSH(signals, (Signal){call->end, index, 0});
  }
  for (size_t i = 1; i < model->threads.count; i++) {
    const Thread *thread = &model->threads.items[i];
    if (thread->end && thread->calls.count)
      ARRAY_PUSH(signals, (Signal){thread->end, thread->calls.items[thread->calls.count - 1], 0});
  }
  for (size_t i = 0; i < model->callbacks.count; i++) {
    const CallbackRun *run = &model->callbacks.items[i];
    if (run->op && !run->in_graph) ARRAY_PUSH(signals, (Signal){run->end, 0, run->op});
  }
  add_hand_overs(model, &signals);
  ARRAY_SORT(signals, by_time);
  return signals;
}

static Signal last_late_signal(const Signals *signals, int64_t time) {
  size_t count;
  FIRST_NOT(count, signals->count, signals->items[at].time <= time);
  return count ? signals->items[count - 1] : (Signal){0};
}

// The last signal up to `time`, which lies in the gap before the call `woken`.
static Signal last_signal(const Model *model, const Signals *late, uint32_t woken, int64_t time) {
  enum { CANDIDATES = 16 };
  size_t after;
  FIRST_NOT(after, woken, model->calls.items[at].start <= time);
  Signal best = last_late_signal(late, time);
  for (uint32_t index = (uint32_t)after - 1; index && after - index <= CANDIDATES; index--) {
    const Call *call = &model->calls.items[index];
    if (call->end <= time && call->end > best.time && !is_idle_query(call))
      best = (Signal){call->end, index, 0};
  }
  return best;
}

static bool add_wake(Model *model, uint32_t woken, Signal signal, int64_t blocked_ns) {
  Call *call = &model->calls.items[woken];
  uint32_t cause = signal.call ? signal.call : model->ops.items[signal.op].call;
  if (!cause || cause >= woken || model->calls.items[signal.call].thread == call->thread) return false;
  call->marks |= MARK_WOKEN;
  ARRAY_PUSH(model->wakes, (Wake){woken, signal.call, signal.op, call_next(model, signal.call), blocked_ns});
  return true;
}

// `dispatcher` is the last call that the user's own code made.
static bool works_for_the_user(const Model *model, uint32_t index, uint32_t dispatcher) {
  const Call *call = &model->calls.items[index], *user = &model->calls.items[dispatcher];
  // A user's thread that stays away from CUDA for long after this is no part of the loop.
  return call->blamed_stack != call->stack && dispatcher && user->end <= call->start &&
         call_next(model, dispatcher) &&
         model->calls.items[call_next(model, dispatcher)].start - call->start <
             later(WAKE_DELAY, call->start - user->end);
}

static void link_wait(Model *model, const Signals *late, Wait *wait, uint32_t dispatcher) {
  if (wait->kind != WAIT_THREAD) return;
  Signal signal = last_signal(model, late, wait->call, wait->end);
  int64_t blocked = wait->end - wait->start;
  // A thread whose call waited for the GPU often works on the result before it signals.
  bool delivers = signal.call && call_wait_ns(model, signal.call) > 0;
  bool in_time = signal.time > wait->start &&
                 wait->end - signal.time <= later(WAKE_DELAY, blocked / (delivers ? 2 : 10));
  if (in_time) wait->woken = add_wake(model, wait->call, signal, blocked);
  wait->by_callback = wait->woken && signal.op;
  // A library's worker has nothing to do until the user's thread gives it something, however late that is.
  if (!wait->woken && works_for_the_user(model, wait->call, dispatcher))
    wait->woken = add_wake(model, wait->call, (Signal){.call = dispatcher}, blocked);
}

static void link_unseen_wait(Model *model, const Signals *late, uint32_t index) {
  Interval gap = call_gap(model, index);
  if (length_of(gap) < UNSEEN_WAIT) return;
  Signal signal = last_late_signal(late, gap.end);
  if (gap.end - signal.time <= UNSEEN_WAKE_DELAY && (signal.op || call_wait_ns(model, signal.call) > 0))
    add_wake(model, index, signal, signal.time - gap.start);
}

void link_threads(Model *model) {
  if (model->threads.count <= 2 && !model->callbacks.count) return;
  Signals late = late_signals(model);
  size_t next_wait = 0;
  uint32_t dispatcher = 0;
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    while (next_wait < model->waits.count && model->waits.items[next_wait].call < index) next_wait++;
    size_t first_wait = next_wait;
    while (next_wait < model->waits.count && model->waits.items[next_wait].call == index) next_wait++;
    if (!call->previous) {
      // Whatever started the thread came after the last thing that another did.
      add_wake(model, index, last_signal(model, &late, index, call->start), 0);
    } else if (first_wait == next_wait) {
      link_unseen_wait(model, &late, index);
    } else {
      for (size_t i = first_wait; i < next_wait; i++)
        link_wait(model, &late, &model->waits.items[i], dispatcher);
    }
    if (call->stack && call->blamed_stack == call->stack) dispatcher = index;
  }
  free(late.items);
}
