#include "preload/sampler/timeline.h"

#include <string.h>

static void write_oldest(Timeline *timeline, int64_t until_ns) {
  static const char *const states[] = {
      [STATE_RUNNING] = "running", [STATE_WAITING] = "waiting", [STATE_RUNNABLE] = "runnable"};
  static const char *const activities[] = {[ACTIVITY_GC] = "gc", [ACTIVITY_GIL] = "gil"};
  Stretch *oldest = timeline->held;
  const Sample *sample = &oldest->sample;
  int64_t end_ns = oldest->end_ns < until_ns ? oldest->end_ns : until_ns;
  RING_ROW(timeline->ring, TABLE_HOST_SAMPLES, value_id(timeline->thread_id), value_int(oldest->start_ns),
           value_int(end_ns - oldest->start_ns), value_text(states[sample->state]),
           value_text(activities[sample->activity]), value_id(sample->stack_id),
           value_id(sample->holder_stack_id));
  if (end_ns > timeline->settled_ns) timeline->settled_ns = end_ns;
  oldest->start_ns = end_ns;
  if (end_ns == oldest->end_ns) memmove(oldest, oldest + 1, --timeline->count * sizeof *oldest);
}

static bool are_equal(Sample a, Sample b) {
  return a.state == b.state && a.activity == b.activity && a.stack_id == b.stack_id &&
         a.holder_stack_id == b.holder_stack_id;
}

void timeline_add(Timeline *timeline, int64_t start_ns, int64_t end_ns, Sample sample) {
  Stretch *last = timeline->count ? &timeline->held[timeline->count - 1] : NULL;
  if (start_ns < timeline->settled_ns) start_ns = timeline->settled_ns;
  if (last && start_ns < last->end_ns) start_ns = last->end_ns;
  if (end_ns <= start_ns || sample.state == STATE_IN_CALL) return;
  if (last && last->end_ns == start_ns && are_equal(last->sample, sample)) {
    last->end_ns = end_ns;
  } else {
    if (timeline->count == HELD_STRETCHES) write_oldest(timeline, INT64_MAX);
    timeline->held[timeline->count++] = (Stretch){start_ns, end_ns, sample};
  }
  if (sample.state == STATE_RUNNABLE) timeline->settled_ns = end_ns;
}

int64_t timeline_reopen(Timeline *timeline, int64_t time_ns) {
  if (time_ns < timeline->settled_ns) time_ns = timeline->settled_ns;
  while (timeline->count && timeline->held[timeline->count - 1].start_ns >= time_ns) timeline->count--;
  Stretch *last = timeline->count ? &timeline->held[timeline->count - 1] : NULL;
  if (last && last->end_ns > time_ns) last->end_ns = time_ns;
  return time_ns;
}

void timeline_write_before(Timeline *timeline, int64_t time_ns) {
  while (timeline->count && timeline->held[0].start_ns < time_ns) write_oldest(timeline, time_ns);
}

int64_t timeline_backlog_ns(const Timeline *timeline, int64_t time_ns) {
  return timeline->count ? time_ns - timeline->held[0].start_ns : 0;
}
