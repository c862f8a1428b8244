#include "analyzer/findings/sites.h"

void *sites_count_at(Sites *sites, uint64_t site, uint32_t call) {
  int64_t *position = map_slot(&sites->position_by_site, site);
  if (!*position) {
    ARRAY_PUSH(sites->records, (Tally *)allocate(1, sites->record_size));
    *position = (int64_t)sites->records.count;
  }
  Tally *tally = sites->records.items[*position - 1];
  tally_add(tally, sites->model, call);
  return tally;
}

void *sites_find_at(const Sites *sites, uint64_t site) {
  const int64_t *position = map_find(&sites->position_by_site, site);
  return position ? sites->records.items[*position - 1] : NULL;
}

void *sites_count(Sites *sites, uint32_t call) {
  return sites_count_at(sites, call_site(sites->model, call), call);
}
void *sites_find(const Sites *sites, uint32_t call) {
  return sites_find_at(sites, call_site(sites->model, call));
}

void sites_free(Sites *sites) {
  for (size_t i = 0; i < sites->records.count; i++) free(sites->records.items[i]);
  free(sites->records.items);
  map_free(&sites->position_by_site);
}
