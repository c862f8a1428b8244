#include <math.h>

#include "analyzer/model/history_readings.h"

// Steps that come this many times more or less often than a loop's are some other work.
enum { UNLIKE_RATIO = 2 };

typedef struct {
  double step_launches, step_ns;
} Pace;

typedef struct {
  History *history;
  Readings *readings;
  Pace paces[MOST_MAIN_LOOPS + 1];
} Filler;

// The slices hold far more steps than were seen, and no window has slowed most of them. A few may hold
// stalls.
static Pace pace_of(const History *history, uint32_t loop) {
  double steps = 0, launches = 0;
  Durations times = {0};  // of a launch in each slice
  for (const Slice *slice = history->slices.items; slice < ARRAY_END(history->slices); slice++) {
    if (slice->loop != loop || slice->totals.launches < 1) continue;
    steps += slice->steps;
    launches += slice->totals.launches;
    ARRAY_PUSH(times, (int64_t)((double)length_of(slice->when) / slice->totals.launches));
  }
  Pace pace = {0};
  if (times.count) pace = (Pace){launches / steps, (double)median_of(&times) * launches / steps};
  free(times.items);
  return pace;
}

// Carries a loop on from a slice, to later readings or to earlier ones, for as long as launches keep its
// pace.
static void carry_on(Filler *filler, size_t from, bool goes_back) {
  uint32_t loop = filler->readings->items[from].loop;
  Pace pace = filler->paces[loop];
  size_t stride = goes_back ? SIZE_MAX : 1;
  double missed_steps = 0;
  for (size_t at = from + stride; pace.step_ns > 0 && at && at < filler->readings->count && missed_steps < 1;
       at += stride) {
    Reading *now = &filler->readings->items[at], *before = now - 1;
    if (now->loop || now->is_filled || now->rivals >> loop & 1 || now->paused_ns != before->paused_ns) return;
    double steps = fmax(0, now->totals.launches - before->totals.launches) / pace.step_launches,
           expected = (double)(now->time - before->time) / pace.step_ns;
    if (steps > UNLIKE_RATIO * expected + 1) return;
    missed_steps = fmax(0, missed_steps + expected / UNLIKE_RATIO - steps);
    now->is_filled = true;
    int64_t ns = (int64_t)(fmin(steps, expected) * pace.step_ns);
    Interval when =
        goes_back ? (Interval){now->time - ns, now->time} : (Interval){before->time, before->time + ns};
    Slice slice = {.when = when, .steps = steps, .loop = loop, .totals = now->totals};
    totals_add(&slice.totals, &before->totals, -1);
    // Where the loop begins or ends, the other costs may be those of start-up.
    if (missed_steps >= 1) slice.totals = (Totals){.launches = slice.totals.launches};
    if (ns > 0) ARRAY_PUSH(filler->history->slices, slice);
  }
}

static int by_start(const void *a, const void *b) {
  return COMPARE(((const Slice *)a)->when.start, ((const Slice *)b)->when.start);
}

void history_fill_gaps(Model *model, Readings *readings) {
  Filler filler = {.history = model->history, .readings = readings};
  for (uint32_t loop = 1; loop <= model->main_loop_count; loop++)
    filler.paces[loop] = pace_of(model->history, loop);
  // Between two loops, the time in which a beat is chosen is the later one's.
  for (size_t at = 0; at < readings->count; at++) carry_on(&filler, at, true);
  for (size_t at = 0; at < readings->count; at++) carry_on(&filler, at, false);
  ARRAY_SORT(model->history->slices, by_start);
}
