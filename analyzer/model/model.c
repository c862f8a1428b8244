#include "analyzer/model/model.h"

#include "analyzer/model/search.h"
#include "analyzer/software/platform.h"

static const int64_t LONGEST_RUN = INT64_C(1) << 52;       // 52 days
static const int64_t LONGEST_DURATION = INT64_C(1) << 46;  // 19 hours

int64_t model_time(const Model *model, int64_t untrusted) {
  return later(later(1, model->origin - LONGEST_RUN), earlier(untrusted, model->origin + LONGEST_RUN));
}

int64_t model_duration(int64_t untrusted) { return later(0, earlier(untrusted, LONGEST_DURATION)); }

static uint32_t index_of(const Map *map, uint64_t id) {
  const int64_t *index = map_find(map, id);
  return index ? (uint32_t)*index : 0;
}

uint32_t model_thread_by_id(const Model *model, int64_t id) {
  return index_of(&model->thread_by_id, (uint64_t)id);
}

uint32_t model_call_by_id(const Model *model, int64_t id) {
  const CallExtra *extras = model->extras.items + 1;
  size_t count = model->extras.count - 1, found;
  FIRST_NOT(found, count, (int64_t)extras[at].id < id);
  return found < count && (int64_t)extras[found].id == id ? extras[found].call : 0;
}

size_t call_position(const Model *model, int64_t time) {
  size_t found;
  FIRST_NOT(found, model->calls.count, model->calls.items[at].start < time);
  return found;
}

size_t thread_position(const Model *model, uint32_t thread, int64_t time) {
  const Indexes *calls = &model->threads.items[thread].calls;
  size_t found;
  FIRST_NOT(found, calls->count, model->calls.items[calls->items[at]].start < time);
  return found;
}

uint32_t call_around(const Model *model, uint32_t thread, int64_t time) {
  size_t position = thread ? thread_position(model, thread, time + 1) : 0;
  uint32_t call = position ? model->threads.items[thread].calls.items[position - 1] : 0;
  return model->calls.items[call].end >= time ? call : 0;
}

uint32_t call_next(const Model *model, uint32_t call) {
  if (call && call + 1 < model->calls.count && model->calls.items[call + 1].previous == call) return call + 1;
  const Indexes *calls = &model->threads.items[model->calls.items[call].thread].calls;
  size_t found;
  FIRST_NOT(found, calls->count, calls->items[at] <= call);
  return found < calls->count ? calls->items[found] : 0;
}

const char *call_name(const Model *model, uint32_t call) {
  return model->api_names.items[model->calls.items[call].api];
}

bool call_serializes_devices(const Model *model, uint32_t call) {
  return (model->calls.items[call].flags & CALL_SYNCHRONOUS) &&
         matches_any(call_name(model, call), PLATFORM.serializing_copies);
}

uint32_t call_site(const Model *model, uint32_t call) {
  uint32_t stack = model->calls.items[call].blamed_stack;
  return stack ? trace_site(model->trace, stack) : 0;
}

int64_t call_wait_ns(const Model *model, uint32_t index) {
  const Call *call = &model->calls.items[index];
  if (!(call->marks & MARK_WAITS)) return 0;
  return length_of((Interval){call->start, earlier(call->end, model->ops.items[call->awaited].end)});
}

int64_t call_cost_ns(const Model *model, uint32_t call) {
  return call_duration(&model->calls.items[call]) - call_wait_ns(model, call);
}

Interval call_gap(const Model *model, uint32_t index) {
  const Call *call = &model->calls.items[index];
  bool known = call->previous && !(call->marks & MARK_AFTER_PAUSE);
  return (Interval){known ? earlier(call->start, model->calls.items[call->previous].end) : call->start,
                    call->start};
}

const Wait *call_waits(const Model *model, uint32_t call, size_t *count) {
  size_t first;
  FIRST_NOT(first, model->waits.count, model->waits.items[at].call < call);
  for (*count = 0; first + *count < model->waits.count && model->waits.items[first + *count].call == call;)
    ++*count;
  return *count ? &model->waits.items[first] : NULL;
}

const Wake *call_wakes(const Model *model, uint32_t call, size_t *count) {
  *count = 0;
  if (!(model->calls.items[call].marks & MARK_WOKEN)) return NULL;
  size_t first;
  FIRST_NOT(first, model->wakes.count, model->wakes.items[at].call < call);
  while (first + *count < model->wakes.count && model->wakes.items[first + *count].call == call) ++*count;
  return &model->wakes.items[first];
}

const KernelFunction *model_function(const Model *model, uint32_t id) {
  return &model->functions.items[index_of(&model->function_by_id, id)];
}

const Shape *call_shape(const Model *model, uint32_t call) {
  return &model->shapes.items[index_of(&model->shape_by_id, model->calls.items[call].object)];
}

const KernelFunction *op_function(const Model *model, const Op *kernel) {
  return model_function(model, call_shape(model, kernel->call)->function);
}

bool model_has_kernel(const Model *model, unsigned flags) {
  for (size_t i = 1; i < model->functions.count; i++)
    if (model->functions.items[i].sign.flags & flags) return true;
  return false;
}

const GraphContents *call_graph(const Model *model, uint32_t call) {
  return &model->graphs.items[index_of(&model->graph_by_id, model->calls.items[call].detail)];
}

const Edge *op_edges(const Model *model, uint32_t op, size_t *count) {
  size_t end = op + 1 < model->ops.count ? model->ops.items[op + 1].first_edge : model->edges.count;
  *count = op ? end - model->ops.items[op].first_edge : 0;
  return &model->edges.items[model->ops.items[op].first_edge];
}

int64_t op_ready(const Model *model, uint32_t index) {
  const Op *op = &model->ops.items[index];
  const Call *call = &model->calls.items[op->call];
  int64_t ready = model->ops.items[op->previous].end;
  if (op->kind != OP_JOIN) ready = later(ready, call->awaited == index ? call->start : call->end);
  size_t count;
  const Edge *edges = op_edges(model, index, &count);
  for (size_t i = 0; i < count; i++) ready = later(ready, model->ops.items[edges[i].from].end);
  return ready;
}

int64_t idle_during(const Model *model, const Call *call, Interval when) {
  const Device *device = &model->devices.items[model->streams.items[call->stream].device];
  return length_of(when) - intervals_overlap(&device->busy, when);
}

int64_t call_own_time(const Model *model, uint32_t call, bool inside) {
  size_t first;
  int64_t total = 0;
  FIRST_NOT(first, model->own_times.count, model->own_times.items[at].call < call);
  for (; first < model->own_times.count && model->own_times.items[first].call == call; first++)
    if (model->own_times.items[first].inside == inside) total += model->own_times.items[first].ns;
  return total;
}
