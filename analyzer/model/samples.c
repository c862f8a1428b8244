#include "analyzer/model/samples.h"

#include "analyzer/model/build.h"
#include "analyzer/model/search.h"

struct SampleStore {
  const Model *model;
  Samples samples;
  bool loaded;
};

SampleStore *sample_store_new(const Model *model) {
  SampleStore *store = allocate(1, sizeof *store);
  store->model = model;
  return store;
}

void sample_store_free(SampleStore *store) {
  free(store->samples.items);
  free(store);
}

static void take_sample(void *context, Row row) {
  static const char *const STATES[] = {"running", "waiting", "runnable"}, *const ACTIVITIES[] = {"", "gc",
                                                                                                 "gil"};
  SampleStore *store = context;
  Sample sample = {.when = row_interval(store->model, row, 1),
                   .thread = model_thread_by_id(store->model, row_int(row, 0)),
                   .state = (uint8_t)row_choice(row, 3, STATES, COUNT_OF(STATES), SAMPLE_RUNNING),
                   .activity = (uint8_t)row_choice(row, 4, ACTIVITIES, COUNT_OF(ACTIVITIES), ACTIVITY_OWN),
                   .stack = row_id(row, 5),
                   .holder_stack = row_id(row, 6)};
  if (sample.thread) ARRAY_PUSH(store->samples, sample);
}

static int by_thread_and_time(const void *a, const void *b) {
  const Sample *left = a, *right = b;
  return left->thread != right->thread ? COMPARE(left->thread, right->thread)
                                       : COMPARE(left->when.start, right->when.start);
}

const Samples *model_samples(const Model *model) {
  SampleStore *store = model->samples;
  if (store->loaded) return &store->samples;
  store->loaded = true;
  rows_visit(trace_db(model->trace),
             "thread_id, start_ns, duration_ns, state, activity, stack_id, holder_stack_id", "host_samples",
             take_sample, store);
  ARRAY_SORT(store->samples, by_thread_and_time);
  // Only a damaged trace's overlap, but the search below relies on it.
  Sample *all = store->samples.items;
  for (size_t i = 1; i < store->samples.count; i++)
    if (all[i].thread == all[i - 1].thread)
      all[i - 1].when.end = earlier(all[i - 1].when.end, all[i].when.start);
  return &store->samples;
}

const Sample *samples_during(const Model *model, uint32_t thread, Interval when, size_t *count) {
  const Samples *all = model_samples(model);
  size_t first;
  FIRST_NOT(first, all->count,
            all->items[at].thread != thread ? all->items[at].thread < thread
                                            : all->items[at].when.end <= when.start);
  *count = 0;
  while (first + *count < all->count && all->items[first + *count].thread == thread &&
         all->items[first + *count].when.start < when.end)
    ++*count;
  return *count ? &all->items[first] : NULL;
}

int64_t interrupted_time(const Model *model, uint32_t thread, Interval when) {
  size_t count;
  const Sample *samples = samples_during(model, thread, when, &count);
  int64_t total = 0;
  for (size_t i = 0; i < count; i++)
    if (sample_is_interrupted(&samples[i])) total += overlap_of(samples[i].when, when);
  return total;
}
