#include "analyzer/analysis/slowdown.h"

#include <math.h>

// Steps differ by a fifth from minute to minute on a shared machine.
static const double SLOW_RATIO = 1.25, LASTING_RATIO = 1.1;
enum { LEAST_SLICES = 4 };
// While the launch queue fills, the host runs ahead, and its steps look quicker than the GPU's.
enum { QUEUED_LAUNCHES = 4 * QUEUE_DEPTH };

typedef ARRAY(const Slice *) Slices;

static Slices comparable_slices(const Model *model, uint32_t loop) {
  Slices slices = {0};
  double launches = 0;
  for (const Slice *slice = model->history->slices.items; slice < ARRAY_END(model->history->slices);
       slice++) {
    if (slice->loop != loop) continue;
    bool may_run_ahead = launches < QUEUED_LAUNCHES && slice->totals.wait_ns <= 0;
    launches += slice->totals.launches;
    if (!may_run_ahead && slice->shows_pace && slice->when.start >= model->asked.start &&
        slice->when.end <= model->asked.end)
      ARRAY_PUSH(slices, slice);
  }
  return slices;
}

static Period sum_of(const Slices *slices, size_t first, size_t end) {
  Period period = {.when = {slices->items[first]->when.start, slices->items[end - 1]->when.end}};
  for (size_t at = first; at < end; at++) {
    period.ns += (double)length_of(slices->items[at]->when);
    period.steps += slices->items[at]->steps;
    totals_add(&period.totals, &slices->items[at]->totals, 1);
  }
  return period;
}

static double step_ns(Period period) { return period.ns / period.steps; }

// The time of a step from that slice on, apart from the slowest one, which may hold a stall.
static double calm_step_ns(const Slices *slices, size_t first) {
  Period all = sum_of(slices, first, slices->count), slowest = sum_of(slices, first, first + 1);
  for (size_t at = first + 1; at < slices->count; at++)
    if (step_ns(sum_of(slices, at, at + 1)) > step_ns(slowest)) slowest = sum_of(slices, at, at + 1);
  return (all.ns - slowest.ns) / (all.steps - slowest.steps);
}

// The first slice of the slow time: where a rise best explains the steps' times. 0 for none.
static size_t best_split(const Slices *slices) {
  double all_ns = 0, all_sum = 0, ns = 0, sum = 0, best_gain = 0;
  for (size_t at = 0; at < slices->count; at++) {
    Period slice = sum_of(slices, at, at + 1);
    all_ns += slice.ns;
    all_sum += slice.ns * log(step_ns(slice));
  }
  size_t best = 0;
  for (size_t at = 1; at + LEAST_SLICES <= slices->count; at++) {
    Period slice = sum_of(slices, at - 1, at);
    ns += slice.ns;
    sum += slice.ns * log(step_ns(slice));
    double rise = (all_sum - sum) / (all_ns - ns) - sum / ns, gain = rise * rise * ns * (all_ns - ns);
    if (at < LEAST_SLICES || rise <= 0 || gain <= best_gain) continue;
    best_gain = gain;
    best = at;
  }
  return best;
}

// Windows, pauses and other loops may lie between the last quick slice and the end of the first slow one. The
// number of steps in that time tells how many were slow, and those came last.
static int64_t moment_of_change(const Model *model, const Slices *slices, size_t split,
                                const Slowdown *slowdown) {
  double then = step_ns(slowdown->then), now = step_ns(slowdown->now);
  // Soon after the change, the slices that the slow side needs include quick ones.
  while (split + 1 < slices->count && step_ns(sum_of(slices, split, split + 1)) < LASTING_RATIO * then)
    split++;
  const Slice *slow = slices->items[split];
  Interval gap = {slowdown->then.when.end, slow->when.end};
  double steps = slow->steps_before + slow->steps - history_steps_until(model, slow->loop, gap.start);
  double slow_steps =
      now > then ? fmin(steps, ((double)length_of(gap) - steps * then) / (now - then)) : steps;
  return gap.end - (int64_t)fmax(0, fmin(slow_steps * now, (double)length_of(gap)));
}

Slowdown find_slowdown(const Model *model, uint32_t loop) {
  Slices slices = comparable_slices(model, loop);
  Slowdown slowdown = {0};
  size_t split = best_split(&slices), slow = slices.count - split;
  if (split && slices.items) {
    slowdown.then = sum_of(&slices, 0, split);
    size_t latest = slices.count - (size_t)later(LEAST_SLICES / 2, (int64_t)slow / 4);
    slowdown.now = sum_of(&slices, latest, slices.count);
    // One long stall is no slowdown, and nor is one that is over.
    double then = step_ns(slowdown.then), early = step_ns(sum_of(&slices, split, split + slow / 2));
    if (calm_step_ns(&slices, latest) >= SLOW_RATIO * then && early >= LASTING_RATIO * then &&
        calm_step_ns(&slices, slices.count - (LEAST_SLICES - 1)) >= LASTING_RATIO * then)
      slowdown.since = moment_of_change(model, &slices, split, &slowdown);
  }
  free((void *)slices.items);
  return slowdown;
}
