// NOLINTBEGIN(misc-no-recursion): a tree has at most eleven levels
#include "analyzer/model/vector_clock.h"

#include <stdbool.h>
#include <string.h>

#include "analyzer/util/memory.h"

enum { BRANCH_BITS = 3, BRANCHES = 1 << BRANCH_BITS };

struct Clock {
  uint32_t references;
  bool seen;
  union {
    Clock *children[BRANCHES];
    uint32_t positions[BRANCHES];  // at height 0
  };
};

unsigned clock_height(size_t streams) {
  unsigned height = 0;
  while (streams >>= BRANCH_BITS) height++;
  return height;
}

static unsigned branch_of(uint32_t stream, unsigned height) {
  return (stream >> (height * BRANCH_BITS)) % BRANCHES;
}

Clock *clock_retain(Clock *clock) {
  if (clock) clock->references++;
  return clock;
}

void clock_release(Clock *clock, unsigned height) {
  if (!clock || --clock->references) return;
  for (size_t i = 0; height && i < BRANCHES; i++) clock_release(clock->children[i], height - 1);
  free(clock);
}

uint32_t clock_position(const Clock *clock, unsigned height, uint32_t stream) {
  for (; clock && height; height--) clock = clock->children[branch_of(stream, height)];
  return clock ? clock->positions[branch_of(stream, 0)] : 0;
}

// Makes *node one that nothing else refers to, and that may be changed.
static Clock *unshare(Clock **node, unsigned height) {
  Clock *old = *node;
  if (old && old->references == 1 && !old->seen) return old;
  Clock *copy = allocate(1, sizeof *copy);
  if (old && !old->seen) *copy = *old;
  copy->references = 1;
  for (size_t i = 0; height && i < BRANCHES; i++) clock_retain(copy->children[i]);
  clock_release(old, height);
  return *node = copy;
}

void clock_raise(Clock **into, unsigned height, uint32_t stream, uint32_t position) {
  if (position <= clock_position(*into, height, stream)) return;
  for (; height; height--) into = &unshare(into, height)->children[branch_of(stream, height)];
  unshare(into, 0)->positions[branch_of(stream, 0)] = position;
}

static bool same_branches(const Clock *a, const Clock *b) {
  return !memcmp(a->children, b->children, sizeof a->children);
}

// A result that equals either side is that side, so that later merges find shared branches.
static Clock *merged(Clock *a, Clock *b, unsigned height) {
  if (!b || b->seen || a == b) return clock_retain(a);
  if (!a || a->seen) return clock_retain(b);
  Clock *sum = allocate(1, sizeof *sum);
  sum->references = 1;
  for (size_t i = 0; i < BRANCHES; i++) {
    if (height)
      sum->children[i] = merged(a->children[i], b->children[i], height - 1);
    else
      sum->positions[i] = a->positions[i] > b->positions[i] ? a->positions[i] : b->positions[i];
  }
  Clock *equal = same_branches(sum, b) ? b : same_branches(sum, a) ? a : NULL;
  if (!equal) return sum;
  clock_release(sum, height);
  return clock_retain(equal);
}

void clock_merge(Clock **into, Clock *other, unsigned height) {
  Clock *sum = merged(*into, other, height);
  clock_release(*into, height);
  *into = sum;
}

void clock_mark_seen(Clock *clock, unsigned height, uint32_t *seen) {
  if (!clock || clock->seen) return;
  clock->seen = true;
  for (size_t i = 0; i < BRANCHES; i++) {
    if (height && clock->children[i])
      clock_mark_seen(clock->children[i], height - 1, seen + (i << (height * BRANCH_BITS)));
    else if (!height && clock->positions[i] && clock->positions[i] > seen[i])
      seen[i] = clock->positions[i];
  }
}
// NOLINTEND(misc-no-recursion)
