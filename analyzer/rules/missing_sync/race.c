#include "analyzer/rules/missing_sync/race.h"

enum { MOST_INTERVALS = 200 };

uint64_t pair_key(const Model *model, const Pair *pair) {
  uint64_t one = call_site(model, pair->first.call), other = call_site(model, pair->second.call);
  return one < other ? one << 32 | other : other << 32 | one;
}

static bool is_closed(const Model *model, uint32_t stack) {
  return stack_traits(model, stack).flags & TRAIT_CLOSED;
}

static bool is_made_inside(const Model *model, const Access *access) {
  return is_closed(model, access->node_stack ? access->node_stack : access_call(model, access)->stack);
}

bool pair_is_private(const Model *model, const Pair *pair) {
  return is_closed(model, model->calls.items[pair->allocated].stack) && is_made_inside(model, &pair->first) &&
         is_made_inside(model, &pair->second);
}

void race_keep_interval(Race *race, Interval when) {
  if (race->when.count < MOST_INTERVALS) ARRAY_PUSH(race->when, when);
}

void race_count(Race *race, const Pair *pair, bool seen) {
  if (seen && !race->seen++) race->when.count = 0;
  race->unseen += !seen;
  if (!seen && race->seen) return;
  int64_t margin = later(0, pair->second_ran.start - pair->first_ran.end);
  if (seen ? race->seen == 1 : margin < race->margin_ns) race->example = *pair;
  if (!seen) race->margin_ns = earlier(race->margin_ns, margin);
  race_keep_interval(race, pair->second_ran);
}

void races_free(Races *races) {
  for (size_t i = 0; i < races->count; i++) free(races->items[i].when.items);
  free(races->items);
}
