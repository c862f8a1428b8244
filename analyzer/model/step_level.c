#include "analyzer/model/step_level.h"

#include "analyzer/model/search.h"

enum { FEW_TURNS = 10, MANY_TURNS = 8, SAMPLED_CALLS = 20000 };
static const double NEARLY_ALL = 0.9;

static const Cycle *heaviest(const Cycles *cycles) {
  const Cycle *best = cycles->items;
  for (const Cycle *cycle = best; cycle < ARRAY_END(*cycles); cycle++)
    if (cycle->load.time + cycle->load.launches + cycle->size >
        best->load.time + best->load.launches + best->size)
      best = cycle;
  return best;
}

static double share_inside(const Cycle *cycle) {
  Load inside = {0};
  double size = 0;
  for (const Cycle *inner = cycle->inner.items; inner < ARRAY_END(cycle->inner); inner++) {
    inside = (Load){inside.launches + inner->load.launches, inside.time + inner->load.time};
    size += inner->size;
  }
  if (!cycle->load.launches) return size / cycle->size;
  double launches = inside.launches / cycle->load.launches;
  return cycle->load.time && inside.time / cycle->load.time < launches ? inside.time / cycle->load.time
                                                                       : launches;
}

static unsigned flags_in(const Course *course, Stretch stretch) {
  unsigned flags = 0;
  for (uint32_t at = stretch.begin; at < stretch.end; at++) flags |= course->flags[at];
  return flags;
}

// Those that most of its turns have.
static unsigned usual_flags(const Course *course, const Cycle *cycle) {
  Stretches turns = cycle_turns(cycle);
  size_t counts[8] = {0};
  for (size_t i = 0; i < turns.count; i++)
    for (unsigned flags = flags_in(course, turns.items[i]), bit = 0; flags; flags >>= 1, bit++)
      counts[bit] += flags & 1;
  unsigned usual = 0;
  for (unsigned bit = 0; bit < COUNT_OF(counts); bit++)
    usual |= (unsigned)(2 * counts[bit] > turns.count) << bit;
  free(turns.items);
  return usual;
}

static size_t turns_in(const Cycle *cycle, Stretch stretch) {
  size_t first, end;
  FIRST_NOT(first, cycle->starts.count, cycle->starts.items[at] < stretch.begin);
  FIRST_NOT(end, cycle->starts.count, cycle->starts.items[at] < stretch.end);
  return end - first;
}

// What runs when `step % n == 0` first comes after a single step.
static bool begins_with_one_turn(const Cycle *cycle, const Cycle *inner) {
  return cycle->starts.count > 2 &&
         turns_in(inner, (Stretch){cycle->starts.items[0], cycle->starts.items[1]}) <= 1 &&
         turns_in(inner, (Stretch){cycle->starts.items[1], cycle->starts.items[2]}) > 2;
}

// A real loop prepares the inner one's data, or ends it inside the same function. An extra only reads
// results.
static bool surrounds(const Course *course, const Cycle *cycle, const Cycle *inner) {
  size_t surrounded = 0;
  for (const Stretch *run = inner->runs.items; run < ARRAY_END(inner->runs); run++) {
    size_t turn;
    FIRST_NOT(turn, cycle->starts.count, cycle->starts.items[at] <= run->begin);
    unsigned before = flags_in(course, (Stretch){cycle->starts.items[turn - 1], run->begin});
    bool goes_on = run->end < course->count && course->shared[run->end] > cycle->depth &&
                   (course->flags[run->end] & DOES_WORK);
    surrounded += ((before & DOES_WORK) && !(before & DOWNLOADS)) || goes_on;
  }
  return 2 * surrounded > inner->runs.count;
}

static void count_arguments(const Course *course, Stretch run, Map *arguments) {
  for (uint32_t at = run.begin; at < run.end && at < run.begin + SAMPLED_CALLS; at++) {
    const Call *call = &course->model->calls.items[course->calls[at]];
    if (call->kind == KIND_LAUNCH && call->detail) ++*map_slot(arguments, call->detail);
  }
}

// Whether an inner loop's turns work on different data, and on the same again in the outer loop's next turn.
static bool goes_through_items(const Course *course, const Cycle *inner) {
  if (inner->runs.count < 2) return false;
  const Stretch *run = &inner->runs.items[(inner->runs.count - 1) / 2];
  Map first = {0}, second = {0};
  count_arguments(course, run[0], &first);
  count_arguments(course, run[1], &second);
  size_t again = 0;
  for (size_t i = 0; i < first.capacity; i++)
    again += first.entries[i].value == 1 && map_find(&second, first.entries[i].key);
  size_t turns =
      turns_in(inner, (Stretch){run->begin, (uint32_t)earlier(run->end, run->begin + SAMPLED_CALLS)});
  map_free(&first);
  map_free(&second);
  return turns > 1 && 2 * again > turns;
}

// One launch after another, in most turns of many, are the layers of a step. A long row of graphs are steps.
static bool are_layers(const Course *course, const Cycle *cycle, const Cycle *inner) {
  size_t rows = 0, turns = cycle->starts.count;
  for (size_t i = 0; i < inner->runs.count; i++)
    rows += inner->runs.items[i].end - inner->runs.items[i].begin > 1;
  const Call *first = &course->model->calls.items[course->calls[inner->starts.items[0]]];
  return turns >= FEW_TURNS && 2 * rows > turns && inner->size < 2 * inner->starts.count &&
         (first->kind != KIND_GRAPH_LAUNCH || inner->starts.count < MANY_TURNS * turns);
}

bool steps_lie_further_in(const Course *course, const Cycle *cycle) {
  if (!cycle->inner.count) return false;
  const Cycle *inner = heaviest(&cycle->inner);
  unsigned training = usual_flags(course, cycle) & (RUNS_BACKWARD | RUNS_OPTIMIZER),
           usual = usual_flags(course, inner);
  double share = share_inside(cycle);
  if (training) return (usual & training) == training && share > 0.5;
  if (begins_with_one_turn(cycle, inner)) return share > 0.25;
  if (share < NEARLY_ALL) return false;
  // Epochs go through the same items again too, but there are few of them.
  if (inner->starts.count >= MANY_TURNS * cycle->starts.count && (usual & MEETS_HOST) &&
      (cycle->starts.count < FEW_TURNS || !goes_through_items(course, inner)))
    return true;
  if (!(usual & MEETS_HOST) && are_layers(course, cycle, inner)) return false;
  return !surrounds(course, cycle, inner) && !goes_through_items(course, inner);
}
