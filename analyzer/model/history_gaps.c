#include <math.h>

#include "analyzer/model/history_readings.h"

// Steps that come this many times more or less often than a loop's are some other work.
enum { UNLIKE_RATIO = 2 };

typedef struct {
  double step_launches, step_ns;
} Pace;

typedef struct {
  History *history;
  const Readings *readings;
  Pace paces[MOST_MAIN_LOOPS + 1];
  bool *is_filled;  // for each reading
} Filler;

// The slices hold far more steps than were seen, but their time may hold stalls too.
static Pace pace_of(const Model *model, uint32_t loop, double seen_launches) {
  double steps = 0, launches = 0;
  for (const Slice *slice = model->history->slices.items; slice < ARRAY_END(model->history->slices);
       slice++) {
    if (slice->loop != loop) continue;
    steps += slice->steps;
    launches += slice->totals.launches;
  }
  const Loop *seen = &model->loops.items[loop];
  if (launches <= 0 || seen_launches <= 0 || seen->time <= 0) return (Pace){0};
  return (Pace){launches / steps, (double)seen->time / seen->count * launches / steps / seen_launches};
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
    const Reading *now = &filler->readings->items[at], *before = now - 1;
    if (now->loop || filler->is_filled[at] || now->rivals >> loop & 1 || now->paused_ns != before->paused_ns)
      return;
    double steps = fmax(0, now->totals.launches - before->totals.launches) / pace.step_launches,
           expected = (double)(now->time - before->time) / pace.step_ns;
    if (steps > UNLIKE_RATIO * expected + 1) return;
    missed_steps = fmax(0, missed_steps + expected / UNLIKE_RATIO - steps);
    filler->is_filled[at] = true;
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

void history_fill_gaps(Model *model, const Readings *readings, const double *step_launches) {
  Filler filler = {model->history, readings, .is_filled = allocate(readings->count, sizeof(bool))};
  for (uint32_t loop = 1; loop <= model->main_loop_count; loop++)
    filler.paces[loop] = pace_of(model, loop, step_launches[loop]);
  // Between two loops, the time in which a beat is chosen is the later one's.
  for (size_t at = 0; at < readings->count; at++) carry_on(&filler, at, true);
  for (size_t at = 0; at < readings->count; at++) carry_on(&filler, at, false);
  free(filler.is_filled);
  ARRAY_SORT(model->history->slices, by_start);
}
