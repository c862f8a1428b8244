// What threads did between their calls: waits, and the time that tracing took.
#include <string.h>

#include "analyzer/model/build.h"

static uint32_t call_at(const Model *model, uint32_t thread, size_t position) {
  const Indexes *calls = &model->threads.items[thread].calls;
  return position < calls->count ? calls->items[position] : 0;
}

static void take_wait(void *context, Row row) {
  static const char *const KINDS[WAIT_KINDS] = {"sleep", "thread",   "gil",  "socket",
                                                "pipe",  "terminal", "file", "poll"};
  Model *model = ((Builder *)context)->model;
  uint32_t thread = model_thread_by_id(model, row_int(row, 0));
  if (!thread) return;
  Interval when = row_interval(model, row, 1);
  size_t position = thread_position(model, thread, when.start);
  // The driver's own waits, inside a call, are a part of that call.
  if (position && model->calls.items[call_at(model, thread, position - 1)].end > when.start) return;
  uint32_t call = call_at(model, thread, position);
  if (model->calls.items[call].marks & MARK_NESTED) return;
  ARRAY_PUSH(model->waits, (Wait){.start = when.start,
                                  .end = call ? earlier(when.end, model->calls.items[call].start) : when.end,
                                  .thread = thread,
                                  .call = call,
                                  .kind = (uint8_t)row_choice(row, 3, KINDS, WAIT_KINDS, WAIT_FILE),
                                  .stack = row_id(row, 4)});
}

static int wait_order(const void *a, const void *b) {
  const Wait *left = a, *right = b;
  return left->call != right->call ? COMPARE(left->call, right->call) : COMPARE(left->start, right->start);
}

typedef struct {
  Model *model;
  Map thread_by_tid;
} OwnTimeReader;

static void take_own_time(void *context, Row row) {
  OwnTimeReader *reader = context;
  Model *model = reader->model;
  const int64_t *thread = map_find(&reader->thread_by_tid, (uint64_t)row_int(row, 0));
  if (!thread) return;
  Interval when = row_interval(model, row, 1);
  size_t position = thread_position(model, (uint32_t)*thread, when.start + 1);
  uint32_t during = position ? call_at(model, (uint32_t)*thread, position - 1) : 0;
  bool inside = model->calls.items[during].end > when.start;
  uint32_t call = inside ? during : call_at(model, (uint32_t)*thread, position);
  if (call) ARRAY_PUSH(model->own_times, (OwnTime){call, inside, length_of(when)});
}

static int own_time_order(const void *a, const void *b) {
  return COMPARE(((const OwnTime *)a)->call, ((const OwnTime *)b)->call);
}

void load_host_time(Builder *builder) {
  Model *model = builder->model;
  visit_table(builder, "thread_id, start_ns, duration_ns, kind, stack_id", "waits", take_wait);
  ARRAY_SORT(model->waits, wait_order);

  OwnTimeReader reader = {.model = model};
  for (size_t thread = 1; thread < model->threads.count; thread++)
    *map_slot(&reader.thread_by_tid, (uint64_t)model->threads.items[thread].tid) = (int64_t)thread;
  if (!rows_visit(trace_db(model->trace), "tid, start_ns, duration_ns", "own_time", take_own_time, &reader))
    model->damaged = true;
  map_free(&reader.thread_by_tid);
  ARRAY_SORT(model->own_times, own_time_order);
}
