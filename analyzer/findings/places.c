#include "analyzer/findings/places.h"

#include "analyzer/model/search.h"
#include "analyzer/util/fields.h"

static json_t *line_json(const Frame *frame) { return frame->line ? json_integer(frame->line) : json_null(); }

json_t *frame_location(const Frame *frame) {
  if (!frame) return json_null();
  json_t *location = json_pack("{s:o,s:o,s:o}", "file", json_text(frame->file), "line", line_json(frame),
                               "function", json_text(frame->function));
  if (!frame->file) {
    json_object_set_new(location, "binary", json_text(frame->binary));
    json_object_set_new(location, "address", json_integer((json_int_t)frame->address));
  }
  return location;
}

json_t *site_location(Trace *trace, uint32_t stack) {
  return frame_location(stack ? trace_site_frame(trace, trace_site(trace, stack)) : NULL);
}

json_t *stack_frames(Trace *trace, uint32_t stack) {
  Frame frames[MAX_STACK_FRAMES];
  size_t count = stack ? trace_stack(trace, stack, frames, MAX_STACK_FRAMES) : 0;
  json_t *list = json_array();
  for (const Frame *frame = frames; frame < frames + count; frame++)
    json_array_append_new(list, json_pack("{s:o,s:o,s:o,s:o,s:b}", "function", json_text(frame->function),
                                          "file", json_text(frame->file), "line", line_json(frame), "binary",
                                          json_text(frame->binary), "own", frame->origin == ORIGIN_USER));
  return list;
}

static int64_t middle_of(Interval span) { return span.start + length_of(span) / 2; }

static bool holds_most_of(Interval range, Interval span) {
  return length_of((Interval){later(range.start, span.start), earlier(range.end, span.end)}) >=
         length_of(span) / 2;
}

json_t *range_holding(const Analysis *analysis, const Interval *spans, size_t count) {
  Map held = {0}, lengths = {0};
  for (size_t i = 0; i < analysis->ranges.count; i++) {
    const NvtxRange *range = &analysis->ranges.items[i];
    size_t first, end;
    FIRST_NOT(first, count, middle_of(spans[at]) < range->when.start);
    FIRST_NOT(end, count, middle_of(spans[at]) <= range->when.end);
    int64_t inside = 0;
    for (size_t at = first; at < end; at++) inside += holds_most_of(range->when, spans[at]);
    if (!inside) continue;
    *map_slot(&held, range->name) += inside;
    *map_slot(&lengths, range->name) += length_of(range->when);
  }
  const MapEntry *best = NULL;
  for (size_t i = 0; i < lengths.capacity; i++) {
    const MapEntry *entry = &lengths.entries[i];
    if (entry->used && 2 * *map_find(&held, entry->key) > (int64_t)count &&
        (!best || entry->value < best->value))
      best = entry;
  }
  json_t *name = json_text(best ? range_name(analysis->model, (uint32_t)best->key) : NULL);
  map_free(&held);
  map_free(&lengths);
  return name;
}

static uint32_t site_of(Trace *trace, uint64_t stack) {
  return stack ? trace_site(trace, (uint32_t)stack) : 0;
}

static uint64_t innermost_of(Trace *trace, uint64_t stack) {
  return trace_resolve(trace, (uint32_t)stack)->innermost_site;
}

// A thin helper is one place to change, however many lines call it.
static uint64_t heaviest_place(Trace *trace, const Map *weights) {
  Map by_place = {0};
  uint64_t best = 0;
  int64_t most = 0;
  for (const MapEntry *entry = weights->entries; entry < map_end(weights); entry++) {
    uint64_t place = entry->used ? innermost_of(trace, entry->key) : 0;
    if (place && (*map_slot(&by_place, place) += entry->value + 1) > most)
      most = *map_slot(&by_place, best = place);
  }
  map_free(&by_place);
  return best;
}

uint32_t heaviest_stack(Trace *trace, const Map *weights, const uint32_t *taken, size_t taken_count) {
  uint64_t place = taken_count ? 0 : heaviest_place(trace, weights);
  Map by_site = {0};
  for (size_t i = 0; i < weights->capacity; i++)
    if (weights->entries[i].used && (!place || innermost_of(trace, weights->entries[i].key) == place))
      *map_slot(&by_site, site_of(trace, weights->entries[i].key)) += weights->entries[i].value + 1;
  *map_slot(&by_site, 0) = 0;
  for (size_t i = 0; i < taken_count; i++) *map_slot(&by_site, site_of(trace, taken[i])) = 0;
  const MapEntry *best = NULL;
  int64_t best_weight = 0;
  for (size_t i = 0; i < weights->capacity; i++) {
    const MapEntry *entry = &weights->entries[i];
    bool counts = entry->used && (!place || innermost_of(trace, entry->key) == place);
    int64_t weight = counts ? *map_find(&by_site, site_of(trace, entry->key)) : 0;
    if (weight < best_weight || !weight || (weight == best_weight && entry->value <= best->value)) continue;
    best = entry;
    best_weight = weight;
  }
  map_free(&by_site);
  return best ? (uint32_t)best->key : 0;
}
