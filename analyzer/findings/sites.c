#include "analyzer/findings/sites.h"

enum { LEAST_REPEATS = 4 };

void *sites_count(Sites *sites, uint32_t call) {
  int64_t *position = map_slot(&sites->position_by_site, call_site(sites->model, call));
  if (!*position) {
    ARRAY_PUSH(sites->records, (Tally *)allocate(1, sites->record_size));
    *position = (int64_t)sites->records.count;
  }
  Tally *tally = sites->records.items[*position - 1];
  if (!tally->count++) tally->first = call;
  tally->last = call;
  return tally;
}

void *sites_find(const Sites *sites, uint32_t call) {
  const int64_t *position = map_find(&sites->position_by_site, call_site(sites->model, call));
  return position ? sites->records.items[*position - 1] : NULL;
}

void sites_free(Sites *sites) {
  for (size_t i = 0; i < sites->records.count; i++) free(sites->records.items[i]);
  free(sites->records.items);
  map_free(&sites->position_by_site);
}

bool tally_is_habit(const Model *model, const Tally *tally) {
  return tally->count >= LEAST_REPEATS && model->calls.items[tally->last].start > model->warm &&
         (!model->last_launch || model->calls.items[tally->first].start < model->last_launch);
}
