// Checks the ordering against a reference that keeps every operation's whole past as a bit set.

#include "analyzer/model/ordering.h"
#include "analyzer/util/memory.h"
#include "tests/unit/support/unit.h"

enum { STEPS = 64, EVENTS = 3, TIMELINES = 3000 };

static const OrderingStream STREAMS[] = {
    {7, BARRIER_NONE}, {7, BARRIER_IS_LEGACY},   {7, BARRIER_WITH_LEGACY}, {7, BARRIER_WITH_LEGACY},
    {7, BARRIER_NONE}, {9, BARRIER_WITH_LEGACY}, {9, BARRIER_IS_LEGACY},   {9, BARRIER_NONE},
};

typedef uint64_t Set;

typedef struct {
  Mark marks[STEPS];
  Set past[STEPS];  // with the operation itself
  size_t count;
  Set events[EVENTS];
  Set seen_at[2 * STEPS];
} Reference;

static bool follows_implicitly(uint32_t later, uint32_t earlier) {
  const OrderingStream *a = &STREAMS[later], *b = &STREAMS[earlier];
  if (later == earlier) return true;
  return a->context == b->context && a->barrier != BARRIER_NONE && b->barrier != BARRIER_NONE &&
         a->barrier != b->barrier;
}

static Set reference_add(Reference *reference, Mark mark, Set awaited) {
  Set past = awaited | (Set)1 << reference->count;
  for (size_t i = 0; i < reference->count; i++)
    if (follows_implicitly(mark.stream, reference->marks[i].stream)) past |= reference->past[i];
  reference->marks[reference->count] = mark;
  return reference->past[reference->count++] = past;
}

static Set held_by(const Reference *reference, uint32_t stream, bool whole_context) {
  Set held = 0;
  for (size_t i = 0; i < reference->count; i++) {
    uint32_t other = reference->marks[i].stream;
    if (whole_context ? STREAMS[other].context == STREAMS[stream].context : other == stream)
      held |= reference->past[i];
  }
  return held;
}

static void check_new_work(Ordering *ordering, Reference *reference, uint32_t stream, Set seen) {
  Set past = reference_add(reference, ordering_enqueue(ordering, stream), 0) | seen;
  for (size_t i = 0; i < reference->count; i++) {
    assert_int_equal(ordering_precedes(ordering, reference->marks[i], stream), past >> i & 1);
    assert_int_equal(ordering_seen_complete(ordering, reference->marks[i]), seen >> i & 1);
  }
}

static void check_random_timeline(unsigned seed) {
  Ordering *ordering = ordering_create(STREAMS, COUNT_OF(STREAMS));
  Reference reference = {0};
  Set seen = 0;
  for (int now = 0; now < STEPS; now++) {
    ordering_advance(ordering, now);
    seen |= reference.seen_at[now];
    uint32_t stream = rand_r(&seed) % COUNT_OF(STREAMS), event = rand_r(&seed) % EVENTS;
    int returns = now + 1 + rand_r(&seed) % 12, action = rand_r(&seed) % 20;
    Mark next = {stream, reference.count + 1};
    if (action < 4) {
      ordering_record(ordering, stream, event);
      reference.events[event] = reference_add(&reference, next, 0);
    } else if (action < 9) {
      ordering_wait(ordering, stream, event);
      reference_add(&reference, next, reference.events[event]);
    } else if (action == 9) {
      ordering_observe_event(ordering, event, returns);
      reference.seen_at[returns] |= reference.events[event];
    } else if (action < 12) {
      (action == 10 ? ordering_observe_context : ordering_observe_stream)(ordering, stream, returns);
      reference.seen_at[returns] |= held_by(&reference, stream, action == 10);
    } else {
      check_new_work(ordering, &reference, stream, seen);
    }
  }
  ordering_destroy(ordering);
}

static void agrees_with_the_reference(void **state) {
  (void)state;
  for (unsigned seed = 1; seed <= TIMELINES; seed++) check_random_timeline(seed);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(agrees_with_the_reference),

  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
