// The large tables: calls and their GPU times.
#include <inttypes.h>
#include <pthread.h>

#include "analyzer/model/build.h"
#include "analyzer/trace/piece.h"
#include "analyzer/util/progress.h"

// Indexes must leave a bit free for the replay's order, and a call can make two ops.
enum { MAX_CALLS = 1 << 29, PROGRESS_STEP = 1 << 16 };

static bool is_query(const Call *call) {
  return call->kind == KIND_STREAM_QUERY || call->kind == KIND_EVENT_QUERY;
}

static void take_call(void *context, Row row) {
  Builder *builder = context;
  Model *model = builder->model;
  if (model->calls.count >= MAX_CALLS) {
    model->damaged = true;
    return;
  }
  if (model->calls.count % PROGRESS_STEP == 0) progress_update("Reading calls", model->calls.count, 0);
  const int64_t *api = map_find(&builder->api_by_id, (uint64_t)row_int(row, 1));
  Interval when = row_interval(model, row, 3);
  uint64_t work_id = (uint64_t)row_int(row, 8);
  int32_t result = (int32_t)row_int(row, 7);
  Call call = {.start = when.start,
               .end = when.end,
               .thread = intern_thread(model, row_int(row, 2)),
               .stack = row_id(row, 5),
               .stream = intern_stream(model, row_int(row, 6)),
               .op = (uint32_t)work_id,
               .awaited = (uint32_t)(work_id >> 32),
               .flags = (uint16_t)row_int(row, 9),
               .object = row_id(row, 10),
               .detail = row_id(row, 11),
               .api = (uint16_t)(api ? *api / KIND_COUNT : 0),
               .kind = (uint8_t)(api ? *api % KIND_COUNT : KIND_OTHER)};
  call.blamed_stack = call.stack;
  if (result) call.marks = result == RESULT_NOT_READY && is_query(&call) ? MARK_NOT_READY : MARK_FAILED;
  if (call.kind != KIND_LAUNCH) {
    call.extra = (uint32_t)model->extras.count;
    ARRAY_PUSH(model->extras, (CallExtra){.id = (uint64_t)row_int(row, 0),
                                          .address = (uint64_t)row_int(row, 12),
                                          .source = (uint64_t)row_int(row, 13),
                                          .bytes = (uint64_t)row_int(row, 14),
                                          .result = result});
  } else if (builder->repeated_shapes.count) {
    const int64_t *first = map_find(&builder->repeated_shapes, call.object);
    if (first) call.object = (uint32_t)*first;
  }
  ARRAY_PUSH(model->calls, call);
}

typedef struct {
  Builder *builder;
  sqlite3 *db;
  bool complete;
} TimesJob;

static const char TIME_COLUMNS[] = "work_id, start_ns, duration_ns";

static void take_work_time(void *context, Row row) {
  Builder *builder = context;
  if (row_int(row, 1) <= 0 || row_is_null(row, 2)) return;
  Interval when = row_interval(builder->model, row, 1);
  ARRAY_PUSH(builder->work_times, (WorkTime){row_int(row, 0), when.start, when.end});
}

static void *load_work_times(void *argument) {
  TimesJob *job = argument;
  job->complete = rows_visit(job->db, TIME_COLUMNS, "gpu_times", take_work_time, job->builder);
  return NULL;
}

static int by_start(const void *a, const void *b) {
  const Call *left = a, *right = b;
  return left->start != right->start ? COMPARE(left->start, right->start) : COMPARE(right->end, left->end);
}

// Ids rise with time, but threads that race leave neighbours swapped: insertion is then the fastest sort.
static void sort_calls(Model *model) {
  Call *calls = model->calls.items;
  size_t moves_left = 16 * model->calls.count;
  for (size_t i = 2; i < model->calls.count; i++) {
    if (calls[i - 1].start <= calls[i].start) continue;
    Call call = calls[i];
    size_t at = i;
    for (; at > 1 && calls[at - 1].start > call.start; at--) calls[at] = calls[at - 1];
    calls[at] = call;
    if (i - at > moves_left) {
      qsort(calls + 1, model->calls.count - 1, sizeof *calls, by_start);
      return;
    }
    moves_left -= i - at;
  }
}

static bool cleans_up(const Call *call) {
  return call_frees(call) || call->kind == KIND_CONTEXT_DESTROY || call->kind == KIND_MODULE_UNLOAD ||
         call->kind == KIND_STREAM_DESTROY || call->kind == KIND_EVENT_DESTROY ||
         call->kind == KIND_GRAPH_DESTROY;
}

// Libraries clean up at exit, in Python seconds after the program's last line. That is no part of the run.
static void drop_exit_calls(Model *model) {
  for (size_t index = model->calls.count - 1; index > 1; index--) {
    const Call *call = &model->calls.items[index];
    bool works =
        held_work_id(call) || call_launches(call) || call->kind == KIND_COPY || call->kind == KIND_COMPILE;
    if (works || (call->stack && !trace_stack_is_foreign(model->trace, call->stack))) return;
    // Light mode leaves quick calls without a stack.
    if (cleans_up(call) && (call->stack || model->mode != MODE_LIGHT)) model->calls.count = index;
  }
}

static bool same_question(const Call *a, const Call *b) {
  return a->kind == b->kind &&
         (a->kind == KIND_EVENT_QUERY ? a->object == b->object : a->stream == b->stream);
}

static void follow_on_thread(Model *model, uint32_t index) {
  Call *call = &model->calls.items[index];
  Indexes *calls = &model->threads.items[call->thread].calls;
  uint32_t last = calls->count ? calls->items[calls->count - 1] : 0;
  call->previous = model->calls.items[last].marks & MARK_NESTED ? model->calls.items[last].previous : last;
  ARRAY_PUSH(*calls, index);
  const Call *previous = &model->calls.items[call->previous];
  if (call->start < previous->end) {
    call->marks |= MARK_NESTED;
    call->end = earlier(call->end, previous->end);
  } else if ((previous->marks & MARK_NOT_READY) && same_question(previous, call)) {
    call->marks |= MARK_POLLING;
  }
}

static void index_calls(Model *model) {
  Map seen_stacks = {0};
  for (uint32_t index = 1; index < model->calls.count; index++) {
    Call *call = &model->calls.items[index];
    follow_on_thread(model, index);
    model->kind_counts[call->kind]++;
    if (call->extra) model->extras.items[call->extra].call = index;
    if (call->kind == KIND_STREAM_CREATE && call->stream)
      model->streams.items[call->stream].created_by = index;
    if ((*map_slot(&seen_stacks, call->stack))++) call->marks |= MARK_RECURS;
  }
  map_free(&seen_stacks);
}

static void read_calls(Builder *builder, const char *source) {
  visit_table(builder,
              "id, api_id, thread_id, start_ns, duration_ns, stack_id, stream_id, result, work_id, flags, "
              "object_id, detail_id, address, source, bytes",
              source, take_call);
}

static int by_work_id(const void *a, const void *b) {
  return COMPARE(((const WorkTime *)a)->work_id, ((const WorkTime *)b)->work_id);
}

// CUPTI's work ids are even and those of events odd, and each kind rises at its own pace.
static void load_times_of_calls(Builder *builder) {
  const Model *model = builder->model;
  for (int odd = 0; odd <= 1; odd++) {
    int64_t least = INT64_MAX, most = 0;
    for (size_t i = 1; i < model->calls.count; i++) {
      int64_t id = held_work_id(&model->calls.items[i]);
      if (id <= 0 || id % 2 != odd) continue;
      least = earlier(least, id);
      most = later(most, id);
    }
    size_t before = builder->work_times.count;
    char *source =
        format_text("gpu_times WHERE work_id BETWEEN %" PRId64 " AND %" PRId64 " AND work_id %% 2 = %d",
                    least, most, odd);
    visit_table(builder, TIME_COLUMNS, source, take_work_time);
    free(source);
    if (before && builder->work_times.count > before) ARRAY_SORT(builder->work_times, by_work_id);
  }
}

// The calls from before a piece only make its state, like those that are kept from a pause.
static void load_piece(Builder *builder, const TracePiece *piece) {
  Model *model = builder->model;
  if (piece->lacks_start) read_calls(builder, earlier_calls(builder));
  size_t first = model->calls.count;
  for (Call *call = model->calls.items + 1; call < model->calls.items + first; call++) {
    call->flags |= CALL_OUTSIDE_WINDOW;
    call->op = call->awaited = 0;
  }
  read_calls(builder, "call_log");
  if (piece->lacks_start && first < model->calls.count)
    builder->piece_start = model->calls.items[first].start;
  sort_calls(model);
  if (!piece->lacks_end) drop_exit_calls(model);
  index_calls(model);
  // Stacks are numbered as the run first met them.
  for (Call *call = model->calls.items + first; call < ARRAY_END(model->calls); call++)
    if (call->stack && call->stack <= builder->earlier_stacks) call->marks |= MARK_RECURS;
  load_times_of_calls(builder);
}

static void load_whole(Builder *builder, bool parallel) {
  Model *model = builder->model;
  TimesJob job = {.builder = builder, .db = parallel ? trace_db_again(model->trace) : NULL};
  pthread_t helper;
  bool helped = job.db && pthread_create(&helper, NULL, load_work_times, &job) == 0;
  read_calls(builder, "call_log");
  sort_calls(model);
  drop_exit_calls(model);
  index_calls(model);
  if (helped) pthread_join(helper, NULL);
  sqlite3_close(job.db);
  job.db = trace_db(model->trace);
  if (!helped) load_work_times(&job);
  if (!job.complete) model->damaged = true;
}

void load_calls(Builder *builder, bool parallel) {
  const TracePiece *piece = trace_piece(builder->model->trace);
  if (piece->lacks_start || piece->lacks_end)
    load_piece(builder, piece);
  else
    load_whole(builder, parallel);
}
