#include "preload/recorder/beat.h"

#include <stdlib.h>
#include <string.h>

#include "preload/base/time.h"

// A step may take microseconds or a minute, so each level compares two spans twice as long as the last
// level's.
#define SHORTEST_SPAN_NS (100 * NS_PER_MS)
enum { LEVELS = 12, USUAL_OUTER_LEVEL = 4, MOST_PATIENCE = 7 };
// A beat of this age stays, so that a rare cost that sets in later is a slowdown and not a new step.
#define SETTLED_NS (30 * NS_PER_S)
// A loop is steady if this share of its calls recur in both spans.
static const double STEADY_SHARE = 0.8;
// What runs once a step is a fair part of all that runs. Smaller groups run only now and then.
enum { LEAST_GROUP_PART = 5, LEAST_IN_SPAN = 2 };

typedef struct {
  int64_t middle_ns;
  uint32_t at_start[PULSE_SLOTS], at_middle[PULSE_SLOTS];
} Level;

typedef struct {
  uint32_t count;
  int slot;
} Candidate;

static Level levels[LEVELS];
static Candidate candidates[PULSE_SLOTS];
static int chosen = NO_SLOT, chosen_depth;  // a rare beat is often silent at lower levels
static int64_t loop_began_ns;
// The lowest level at which a silent beat is given up. Long steps have phases, which raise it.
static int patience;

static int rarest_first(const void *a, const void *b) {
  const Candidate *left = a, *right = b;
  return left->count != right->count ? (left->count > right->count) - (left->count < right->count)
                                     : left->slot - right->slot;
}

// The spans cut through steps, so slots of one rate may differ by a count.
static size_t group_size(size_t first, size_t count) {
  size_t end = first;
  while (end < count && candidates[end].count <= candidates[first].count + 1) end++;
  return end - first;
}

static Candidate elect(const Level *level, const uint32_t *counts) {
  uint64_t all = 0, recurring = 0;
  size_t count = 0, largest = 0;
  for (int slot = 0; slot < PULSE_SLOTS; slot++) {
    uint32_t first = level->at_middle[slot] - level->at_start[slot],
             second = counts[slot] - level->at_middle[slot];
    all += first + second;
    if (first < LEAST_IN_SPAN || second < LEAST_IN_SPAN) continue;
    recurring += first + second;
    candidates[count++] = (Candidate){first + second, slot};
  }
  if (!count || (double)recurring < STEADY_SHARE * (double)all) return (Candidate){.slot = NO_SLOT};
  qsort(candidates, count, sizeof *candidates, rarest_first);
  for (size_t at = 0, size; at < count; at += size)
    if ((size = group_size(at, count)) > largest) largest = size;
  size_t at = 0;
  while (LEAST_GROUP_PART * group_size(at, count) < largest) at++;
  return candidates[at];
}

static BeatChange consider(int depth, int64_t time_ns, const uint32_t *counts) {
  Candidate best = elect(&levels[depth], counts);
  if (best.slot == NO_SLOT) return BEAT_SAME;
  uint32_t present = chosen == NO_SLOT ? 0 : counts[chosen] - levels[depth].at_start[chosen];
  if (!present && depth >= patience && depth >= chosen_depth) {
    if (chosen != NO_SLOT && patience < MOST_PATIENCE) patience++;
    chosen = best.slot;
    chosen_depth = depth;
    loop_began_ns = time_ns;
    return BEAT_NEW_LOOP;
  }
  bool is_in_reach = depth <= USUAL_OUTER_LEVEL || depth <= patience + 1;
  bool is_settled = time_ns - loop_began_ns > SETTLED_NS + 2 * (SHORTEST_SPAN_NS << depth);
  if (!is_in_reach || is_settled || 2 * (uint64_t)best.count > present) return BEAT_SAME;
  chosen = best.slot;
  chosen_depth = depth;
  return BEAT_RARER;
}

BeatChange beat_choose(int64_t time_ns, const uint32_t counts[PULSE_SLOTS]) {
  BeatChange change = BEAT_SAME;
  for (int depth = 0; depth < LEVELS; depth++) {
    Level *level = &levels[depth];
    if (!level->middle_ns) level->middle_ns = time_ns;
    if (time_ns - level->middle_ns < SHORTEST_SPAN_NS << depth) continue;
    BeatChange found = consider(depth, time_ns, counts);
    if (found > change) change = found;
    level->middle_ns = time_ns;
    memcpy(level->at_start, level->at_middle, sizeof level->at_start);
    memcpy(level->at_middle, counts, sizeof level->at_middle);
  }
  return change;
}

int beat_slot(void) { return chosen; }
