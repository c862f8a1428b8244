#include "analyzer/model/capacity.h"

#include <string.h>

enum { COMPUTE, UPLOAD, DOWNLOAD, RESOURCES };
enum { MOST_SLOTS = 1 << 20, SLOTS_PER_OP = 8 };

typedef struct {
  float used;     // of 1
  uint32_t skip;  // where the slot is full, how far to go on
} Slot;

typedef struct {
  uint32_t first_stream;
  bool contended;
  Slot *slots;
} Resource;

struct Capacity {
  const Model *model;
  size_t resource_count, slot_count;
  int64_t slot_ns;
  Resource resources[];
};

static Resource *resource_of(Capacity *capacity, const Op *op) {
  const Model *model = capacity->model;
  if (!op->timed || !op->share) return NULL;
  int resource = COMPUTE;
  if (op->kind == OP_COPY) {
    const Call *call = &model->calls.items[op->call];
    MemoryKind from = call_source_memory(call), to = call_destination_memory(call);
    if (memory_is_on_host(from))
      resource = UPLOAD;
    else if (memory_is_on_host(to))
      resource = DOWNLOAD;
  }
  return &capacity->resources[model->streams.items[op->stream].device * RESOURCES + resource];
}

Capacity *capacity_new(const Model *model) {
  size_t resource_count = model->devices.count * RESOURCES;
  Capacity *capacity = allocate(1, sizeof *capacity + resource_count * sizeof(Resource));
  capacity->model = model;
  capacity->resource_count = resource_count;
  int64_t contended = 0;
  double total = 0;
  for (const Op *op = model->ops.items + 1; op < model->ops.items + model->ops.count; op++) {
    Resource *resource = resource_of(capacity, op);
    if (!resource) continue;
    total += (double)op_duration(op);
    if (!resource->first_stream) resource->first_stream = op->stream;
    if (resource->contended || resource->first_stream == op->stream) continue;
    resource->contended = true;
    contended++;
  }
  if (!contended) {
    capacity_free(capacity);
    return NULL;
  }
  // Slots are wide enough that an average op covers only a few, which keeps the replay linear.
  int64_t run = model->end - model->start;
  capacity->slot_ns = 1 + later(run / (MOST_SLOTS / contended),
                                (int64_t)(total / SLOTS_PER_OP / (double)model->timed_work_count));
  capacity->slot_count = (size_t)(run / capacity->slot_ns) + 1;
  for (size_t i = 0; i < capacity->resource_count; i++)
    if (capacity->resources[i].contended)
      capacity->resources[i].slots = allocate(capacity->slot_count + 1, sizeof(Slot));
  return capacity;
}

void capacity_free(Capacity *capacity) {
  if (!capacity) return;
  for (size_t i = 0; i < capacity->resource_count; i++) free(capacity->resources[i].slots);

  free(capacity);
}

void capacity_clear(Capacity *capacity) {
  for (size_t i = 0; capacity && i < capacity->resource_count; i++)
    if (capacity->resources[i].slots)
      memset(capacity->resources[i].slots, 0, capacity->slot_count * sizeof(Slot));
}

static size_t slot_at(const Capacity *capacity, int64_t time) {
  return (size_t)earlier(later(0, time - capacity->model->start) / capacity->slot_ns,
                         (int64_t)capacity->slot_count);
}

static Interval slot_span(const Capacity *capacity, size_t slot) {
  int64_t start = capacity->model->start + (int64_t)slot * capacity->slot_ns;
  return (Interval){start, start + capacity->slot_ns};
}

// The part of a slot that the op takes in each nanosecond.
static double rate_of(const Capacity *capacity, const Op *op) {
  return (double)op->share / WHOLE_DEVICE / (double)capacity->slot_ns;
}

static void calibrate_op(Capacity *capacity, Op *op, bool all_counted) {
  const Resource *resource = resource_of(capacity, op);
  if (!resource || !resource->slots) return;
  double peak = 1;
  for (size_t at = slot_at(capacity, op->start), last = slot_at(capacity, op->end); at <= last; at++) {
    Slot *slot = &resource->slots[at];
    Interval span = slot_span(capacity, at);
    int64_t inside = length_of((Interval){later(span.start, op->start), earlier(span.end, op->end)});
    if (!all_counted)
      slot->used += (float)((double)inside * rate_of(capacity, op));
    else if (inside && slot->used > peak)
      peak = slot->used;
  }
  op->share = (uint16_t)(op->share / peak);
}

void capacity_calibrate(Model *model) {
  Capacity *capacity = capacity_new(model);
  if (!capacity) return;
  for (size_t i = 1; i < model->ops.count; i++) calibrate_op(capacity, &model->ops.items[i], false);
  for (size_t i = 1; i < model->ops.count; i++) calibrate_op(capacity, &model->ops.items[i], true);
  capacity_free(capacity);
}

static size_t first_with_room(Slot *slots, size_t at) {
  while (slots[at].skip) {
    slots[at].skip += slots[at + slots[at].skip].skip;
    at += slots[at].skip;
  }
  return at;
}

int64_t capacity_run(Capacity *capacity, const Op *op, int64_t start, int64_t duration) {
  // Leaves room for rounding, so that what fitted in the recording fits again.
  const double full = 1.002;
  const Resource *resource = resource_of(capacity, op);
  if (!resource || !resource->slots) return start + duration;
  double rate = rate_of(capacity, op);
  int64_t now = start;
  for (size_t at = slot_at(capacity, start); duration > 0; at++) {
    size_t open = first_with_room(resource->slots, at);
    Interval span = slot_span(capacity, open);
    if (open != at) now = later(now, span.start);
    at = open;
    if (at == capacity->slot_count) break;
    Slot *slot = &resource->slots[at];
    int64_t wanted = earlier(duration, span.end - now);
    double room = (full - slot->used) / rate;
    int64_t taken = room < (double)wanted ? later(0, (int64_t)room) : wanted;
    slot->used += (float)((double)taken * rate);
    if (taken < wanted) slot->skip = 1;
    duration -= taken;
    now = duration ? span.end : now + taken;
  }
  return now + duration;
}
