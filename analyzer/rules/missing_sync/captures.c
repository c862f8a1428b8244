#include "analyzer/rules/missing_sync/captures.h"

#include "analyzer/util/hash.h"

enum { MOST_CAPTURES = 256, UNUSABLE = -1 };

typedef struct {
  const Model *model;
  Captures captures;
  ARRAY(Indexes) open;                // by the order in which they began
  Map open_by_stream, open_by_event;  // 1 + an index into `open`
} Collector;

static uint64_t first_use(Map *uses, uint32_t id, size_t position) {
  int64_t *first = map_slot(uses, id);
  if (!*first) *first = (int64_t)position + 1;
  return (uint64_t)*first;
}

// Equal for captures whose calls share streams and events in the same way, and so have the same edges.
static uint64_t shape_of(const Model *model, const Indexes *calls) {
  Map streams = {0}, events = {0};
  uint64_t shape = 0;
  for (size_t i = 0; i < calls->count; i++) {
    const Call *call = &model->calls.items[calls->items[i]];
    shape = hash_mix(hash_mix(shape, call->stack), first_use(&streams, call->stream, i));
    if (!captures_work(call)) shape = hash_mix(shape, first_use(&events, call->object, i));
  }
  map_free(&streams);
  map_free(&events);
  return shape;
}

static void end_capture(Collector *collector, Indexes *calls) {
  const Model *model = collector->model;
  Captures *captures = &collector->captures;
  uint64_t key = 0;
  uint32_t stream = 0;
  bool forks = false;
  for (size_t i = 0; i < calls->count; i++) {
    const Call *call = &model->calls.items[calls->items[i]];
    if (!captures_work(call)) continue;
    key = hash_mix(key, call->stack);
    forks |= stream && call->stream != stream;
    stream = call->stream;
  }
  int64_t *known = map_find(&captures->index_by_stacks, key);
  if (!known && forks && captures->calls.count < MOST_CAPTURES) {
    *map_slot(&captures->index_by_stacks, key) = (int64_t)captures->calls.count;
    ARRAY_PUSH(captures->calls, *calls);
  } else {
    if (!known || (*known >= 0 && shape_of(model, calls) != shape_of(model, &captures->calls.items[*known])))
      *map_slot(&captures->index_by_stacks, key) = UNUSABLE;
    free(calls->items);
  }
  *calls = (Indexes){0};
}

// A stream joins a capture by waiting for one of its events.
static void follow(Collector *collector, uint32_t index) {
  const Call *call = &collector->model->calls.items[index];
  int64_t *open = map_slot(&collector->open_by_stream, call->stream);
  if (call->kind == KIND_CAPTURE_BEGIN) {
    ARRAY_PUSH(collector->open, (Indexes){0});
    *open = (int64_t)collector->open.count;
    return;
  }
  const int64_t *joined =
      call->kind == KIND_STREAM_WAIT_EVENT ? map_find(&collector->open_by_event, call->object) : NULL;
  if (joined && collector->open.items[*joined - 1].count) *open = *joined;  // unless that one has ended
  if (!*open) return;
  if (call->kind == KIND_EVENT_RECORD) *map_slot(&collector->open_by_event, call->object) = *open;
  if (call->kind == KIND_CAPTURE_END)
    end_capture(collector, &collector->open.items[*open - 1]);
  else
    ARRAY_PUSH(collector->open.items[*open - 1], index);
}

Captures captures_collect(const Model *model) {
  if (!model->kind_counts[KIND_CAPTURE_END] || !model->kind_counts[KIND_STREAM_WAIT_EVENT])
    return (Captures){0};
  Collector collector = {.model = model};
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    bool delimits = call->kind == KIND_CAPTURE_BEGIN || call->kind == KIND_CAPTURE_END;
    if (!(call->marks & MARK_FAILED) && (delimits || (call->flags & CALL_CAPTURED)))
      follow(&collector, index);
  }
  for (size_t i = 0; i < collector.open.count; i++) free(collector.open.items[i].items);
  free(collector.open.items);
  map_free(&collector.open_by_stream);
  map_free(&collector.open_by_event);
  return collector.captures;
}

void captures_free(Captures *captures) {
  for (size_t i = 0; i < captures->calls.count; i++) free(captures->calls.items[i].items);
  free(captures->calls.items);
  map_free(&captures->index_by_stacks);
}

const Indexes *captures_find(const Captures *captures, const Indexes *stacks) {
  uint64_t key = 0;
  for (size_t i = 0; i < stacks->count; i++) key = hash_mix(key, stacks->items[i]);
  const int64_t *index = map_find(&captures->index_by_stacks, key);
  return index && *index != UNUSABLE ? &captures->calls.items[*index] : NULL;
}
