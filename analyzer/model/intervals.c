#include "analyzer/model/model.h"
#include "analyzer/model/search.h"

int64_t intervals_length(const Intervals *intervals) {
  int64_t total = 0;
  for (size_t i = 0; i < intervals->count; i++) total += length_of(intervals->items[i]);
  return total;
}

static Interval common(Interval a, Interval b) {
  return (Interval){later(a.start, b.start), earlier(a.end, b.end)};
}

size_t intervals_after(const Intervals *sorted, int64_t time) {
  size_t found;
  FIRST_NOT(found, sorted->count, sorted->items[at].end <= time);
  return found;
}

int64_t intervals_overlap_many(const Intervals *sorted, Interval interval) {
  int64_t total = 0;
  for (size_t at = intervals_after(sorted, interval.start);
       at < sorted->count && sorted->items[at].start < interval.end; at++)
    total += length_of(common(sorted->items[at], interval));
  return total;
}

void intervals_add(Intervals *intervals, Interval interval) {
  if (!length_of(interval)) return;
  Interval *last = intervals->count ? &intervals->items[intervals->count - 1] : NULL;
  if (last && interval.start <= last->end && interval.end >= last->start)
    *last = (Interval){earlier(last->start, interval.start), later(last->end, interval.end)};
  else
    ARRAY_PUSH(*intervals, interval);
}

void intervals_clip(Intervals *sorted, const Intervals *to) {
  Intervals result = {0};
  for (size_t a = 0, b = 0; a < sorted->count && b < to->count;) {
    intervals_add(&result, common(sorted->items[a], to->items[b]));
    if (sorted->items[a].end < to->items[b].end)
      a++;
    else
      b++;
  }
  free(sorted->items);
  *sorted = result;
}

int interval_by_start(const void *a, const void *b) {
  return COMPARE(((const Interval *)a)->start, ((const Interval *)b)->start);
}

void intervals_merge(Intervals *intervals) {
  size_t count = intervals->count, in_order = 1;
  while (in_order < count && intervals->items[in_order - 1].start <= intervals->items[in_order].start)
    in_order++;
  if (in_order < count) ARRAY_SORT(*intervals, interval_by_start);
  intervals->count = 0;
  for (size_t i = 0; i < count; i++) intervals_add(intervals, intervals->items[i]);
}

static int by_value(const void *a, const void *b) {
  return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t median_of(Durations *values) {
  ARRAY_SORT(*values, by_value);
  return values->count ? values->items[values->count / 2] : 0;
}
