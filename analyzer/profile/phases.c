#include "analyzer/profile/phases.h"

#include "analyzer/findings/host_gaps.h"
#include "analyzer/profile/labels.h"
#include "analyzer/util/hash.h"

enum { MOST_DEPTHS = 4, MOST_BARS = 1500 };

// A call or a sample.
typedef struct {
  Interval when;
  size_t path;
} Stay;

typedef struct {
  Labels labels;
  ARRAY(Indexes) paths;
  Map path_numbers;  // 1 + an index in `paths`
  ARRAY(Stay) stays;
} Course;

static void add_stay(Course *course, StackPair stack, uint32_t leaf, Interval when) {
  if (!stack.own) return;
  int64_t *number =
      map_slot(&course->path_numbers, hash_mix((uint64_t)stack.own << 32 | leaf, stack.sampled));
  if (!*number || !course->paths.count) {
    Indexes path = {0};
    labels_of_stack(&course->labels, stack, false, &path);
    if (leaf) ARRAY_PUSH(path, leaf);
    ARRAY_PUSH(course->paths, path);
    *number = (int64_t)course->paths.count;
  }
  ARRAY_PUSH(course->stays, (Stay){when, (size_t)*number - 1});
}

static void follow_samples(Course *course, uint32_t thread, Interval gap) {
  size_t count;
  const Sample *samples = samples_during(course->labels.model, thread, gap, &count);
  for (size_t i = 0; i < count; i++)
    add_stay(course, (StackPair){.own = samples[i].stack, .sampled = true},
             sample_label(&course->labels, &samples[i]), interval_within(samples[i].when, gap));
}

static int by_start(const void *a, const void *b) {
  return interval_by_start(&((const Stay *)a)->when, &((const Stay *)b)->when);
}

// Calls lie closer together than samples, which fill only the long gaps.
static void follow_calls(Course *course, uint32_t thread, Interval when) {
  const Model *model = course->labels.model;
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    Interval gap = interval_within(call_gap(model, index), when);
    if (call->thread == thread && length_of(gap) >= LONG_GAP) follow_samples(course, thread, gap);
    if (call->end > when.start && call->start < when.end &&
        (call->thread == thread || call_is_delegated(model, index)))
      add_stay(course, (StackPair){.own = call->blamed_stack}, 0, (Interval){call->start, call->end});
  }
  ARRAY_SORT(course->stays, by_start);
}

static size_t shared_depth(const Indexes *a, const Indexes *b) {
  size_t depth = 0;
  while (depth < a->count && depth < b->count && a->items[depth] == b->items[depth]) depth++;
  return depth;
}

// Where all calls have one stack, its innermost frame is shown.
static size_t first_depth(const Course *course) {
  const Indexes *paths = course->paths.items;
  size_t depth = paths[0].count ? paths[0].count - 1 : 0;
  for (size_t i = 1; i < course->paths.count; i++)
    depth = (size_t)earlier((int64_t)depth, (int64_t)shared_depth(paths, &paths[i]));
  return depth;
}

static json_t *bars_at(const Course *course, size_t depth) {
  int64_t origin = course->labels.model->origin;
  json_t *bars = json_array();
  const Stay *end = ARRAY_END(course->stays);
  for (const Stay *first = course->stays.items, *next; first < end && json_array_size(bars) <= MOST_BARS;
       first = next) {
    const Indexes *path = &course->paths.items[first->path];
    int64_t until = first->when.end;
    for (next = first + 1; next < end && shared_depth(path, &course->paths.items[next->path]) > depth; next++)
      until = later(until, next->when.end);
    if (path->count <= depth) continue;
    const Label *label = label_at(&course->labels, path->items[depth]);
    json_array_append_new(
        bars,
        json_pack("{s:f,s:f,s:s,s:s}", "start", to_seconds(first->when.start - origin), "end",
                  to_seconds(until - origin), "label", label->text, "style", label_kind_name(label->kind)));
  }
  return bars;
}

json_t *phases_during(const Model *model, uint32_t thread, Interval when) {
  Course course = {.labels.model = model};
  follow_calls(&course, thread, when);
  json_t *lanes = json_array();
  for (size_t lane = 0; course.paths.count && lane < MOST_DEPTHS && json_array_size(lanes) == lane; lane++) {
    json_t *bars = bars_at(&course, first_depth(&course) + lane);
    if (json_array_size(bars) && json_array_size(bars) <= MOST_BARS) json_array_append(lanes, bars);
    json_decref(bars);
  }
  for (size_t i = 0; i < course.paths.count; i++) free(course.paths.items[i].items);
  free(course.paths.items);
  map_free(&course.path_numbers);
  free(course.stays.items);
  labels_free(&course.labels);
  return lanes;
}
