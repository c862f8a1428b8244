#include "analyzer/rules/pageable_copy/round_trips.h"

#include "analyzer/findings/sites.h"
#include "analyzer/rules/pageable_copy/wording.h"

// Smaller copies are results that the host looks at.
enum { LEAST_BYTES = 16 << 10 };
// The host cannot rewrite a buffer faster than this, in bytes per nanosecond.
static const double HOST_RATE = 10;
// What a toolkit itself spends between a download and the next upload.
static const int64_t TOOLKIT_TIME = 300 * MICROSECOND;

typedef struct {
  uint32_t down, up;
} Trip;

typedef ARRAY(Trip) Trips;

static bool leaves_it_alone(const Model *model, Trip trip, uint64_t bytes) {
  enum { MOST_CALLS = 256 };
  int64_t longest = 0;
  uint32_t call = trip.up;
  for (int count = 0; call > trip.down && count < MOST_CALLS;
       call = model->calls.items[call].previous, count++)
    longest = later(longest, length_of(call_gap(model, call)));
  Traits traits = call_traits(model, trip.up);
  return call == trip.down &&
         longest < (int64_t)((double)bytes / HOST_RATE) + (traits.flags & TRAIT_PYTHON ? TOOLKIT_TIME : 0);
}

static bool stays_on_device(const Model *model, Trip trip) {
  return model->streams.items[model->calls.items[trip.down].stream].device ==
         model->streams.items[model->calls.items[trip.up].stream].device;
}

static Trips collect(const Analysis *analysis, const Model *model, Sites *sites) {
  Trips trips = {0};
  Map downloads = {0};  // by the host's address
  for (const CallExtra *extra = model->extras.items + 1; extra < model->extras.items + model->extras.count;
       extra++) {
    const Call *call = &model->calls.items[extra->call];
    if (call->kind != KIND_COPY || !call->op || extra->bytes < LEAST_BYTES ||
        call_is_claimed(analysis, extra->call))
      continue;
    if (call_destination_memory(call) == MEMORY_PAGEABLE && !call_uploads(call))
      *map_slot(&downloads, extra->address) = extra->call;
    if (call_source_memory(call) != MEMORY_PAGEABLE) continue;
    int64_t *down = map_slot(&downloads, extra->source);
    Trip trip = {(uint32_t)*down, extra->call};
    *down = 0;
    if (!trip.down || call_extra(model, &model->calls.items[trip.down])->bytes != extra->bytes ||
        !stays_on_device(model, trip) || !leaves_it_alone(model, trip, extra->bytes))
      continue;
    ARRAY_PUSH(trips, trip);
    sites_count(sites, trip.up);
  }
  map_free(&downloads);
  return trips;
}

// A toolkit that copies an array for its caller also allocates for it, and waits.
static void drop_with_helpers(Finding *finding, const Model *model, uint32_t copy) {
  finding_add_call(finding, copy);
  finding_drop_call(finding, copy);
  uint32_t around[] = {model->calls.items[copy].previous, call_next(model, copy)};
  for (size_t i = 0; i < COUNT_OF(around); i++) {
    const Call *call = &model->calls.items[around[i]];
    if (around[i] && !call_launches(call) && call->kind != KIND_COPY &&
        call_site(model, around[i]) == call_site(model, copy))
      finding_drop_call(finding, around[i]);
  }
}

void find_round_trips(Analysis *analysis, const Model *model) {
  Sites sites = SITES(model, Tally);
  Trips trips = collect(analysis, model, &sites);
  Finding *finding = finding_start(analysis, "round-trip");
  finding->yields_as_note = true;
  double bytes = 0;
  int64_t blocked = 0, count = 0;
  for (const Trip *trip = trips.items; trip < ARRAY_END(trips); trip++) {
    if (!tally_recurs(model, sites_find(&sites, trip->up)) || !call_in_scope(&model->calls.items[trip->up]))
      continue;
    drop_with_helpers(finding, model, trip->down);
    drop_with_helpers(finding, model, trip->up);
    finding_was(finding, "pageable-copy", "download", trip->down);
    finding_was(finding, "pageable-copy", "upload", trip->up);
    bytes += (double)call_extra(model, &model->calls.items[trip->up])->bytes;
    blocked += call_duration(&model->calls.items[trip->down]) + call_duration(&model->calls.items[trip->up]);
    count++;
  }
  if (count) round_trips_describe(finding, count, bytes, blocked);
  finding_submit(finding);
  free(trips.items);
  sites_free(&sites);
}
