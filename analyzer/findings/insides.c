// What lies under a finding's line: the libraries' lines, and the operators.
#include "analyzer/findings/occurrences.h"
#include "analyzer/findings/places.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/hash.h"

enum { MOST_PLACES = 3, MOST_OPERATORS = 50 };

// One function of a library.
typedef struct {
  uint32_t site;  // its costliest line
  int64_t weight, line_weight;
} LibraryPlace;

typedef ARRAY(LibraryPlace) LibraryPlaces;

static int heaviest_first(const void *a, const void *b) {
  const LibraryPlace *left = a, *right = b;
  return left->weight != right->weight ? COMPARE(right->weight, left->weight)
                                       : COMPARE(left->site, right->site);
}

static LibraryPlaces by_function(Trace *trace, const Map *lines) {
  LibraryPlaces places = {0};
  Map numbers = {0};
  for (const MapEntry *line = lines->entries; line < map_end(lines); line++) {
    if (!line->used || !line->key) continue;
    const Frame *frame = trace_site_frame(trace, (uint32_t)line->key);
    int64_t *number = map_slot(&numbers, hash_mix((uintptr_t)frame->function, (uintptr_t)frame->file));
    if (!*number || !places.count) {
      ARRAY_PUSH(places, (LibraryPlace){0});
      *number = (int64_t)places.count;
    }
    LibraryPlace *place = &places.items[*number - 1];
    place->weight += line->value;
    if (line->value > place->line_weight)
      *place = (LibraryPlace){(uint32_t)line->key, place->weight, line->value};
  }
  map_free(&numbers);
  ARRAY_SORT(places, heaviest_first);
  return places;
}

// The libraries' functions under the finding's line, with weights that add up to `total` with the line's own.
static LibraryPlaces places_under(const Finding *finding, int64_t *total) {
  Trace *trace = finding->analysis->model->trace;
  ResolvedStack line = *trace_resolve(trace, finding_stack(finding));
  Map lines = {0};
  *total = 0;
  for (size_t i = 0; i < finding->occurrences->insides.count; i++) {
    const Inside *inside = &finding->occurrences->insides.items[i];
    if (inside->site != line.site || inside->is_backward) continue;
    *map_slot(&lines, inside->library_site) += inside->weight;
    *total += inside->weight;
  }
  if (!*total && !(line.traits.flags & TRAIT_BACKWARD)) *map_slot(&lines, line.library_site) = *total = 1;
  LibraryPlaces places = by_function(trace, &lines);
  // Where the line itself does most of it, no library is to blame.
  if (2 * *map_slot(&lines, 0) > *total) places.count = 0;
  map_free(&lines);
  return places;
}

uint32_t finding_library_site(const Finding *finding) {
  int64_t total;
  LibraryPlaces places = places_under(finding, &total);
  uint32_t site = places.count ? places.items[0].site : 0;
  free(places.items);
  return site;
}

static json_t *library_places(const Finding *finding) {
  int64_t total;
  LibraryPlaces places = places_under(finding, &total);
  json_t *list = json_array();
  for (size_t i = 0; i < places.count && i < MOST_PLACES; i++)
    json_array_append_new(
        list,
        json_pack("{s:o,s:f}", "location",
                  frame_location(trace_site_frame(finding->analysis->model->trace, places.items[i].site)),
                  "share", (double)places.items[i].weight / (double)total));
  free(places.items);
  return list;
}

static json_t *operators_at(const Finding *finding, uint32_t site) {
  json_t *by_name = json_object();
  double total = 0;
  for (size_t i = 0; i < finding->occurrences->insides.count; i++) {
    const Inside *used = &finding->occurrences->insides.items[i];
    if (used->site != site || !used->operator_name) continue;
    json_t *name = json_text(used->operator_name), *row = field_object(by_name, json_string_value(name));
    json_object_set_new(row, "name", name);
    field_add_number(row, "share", (double)used->weight);
    total += (double)used->weight;
  }
  json_t *list = object_values(by_name);
  json_decref(by_name);
  sort_by_field(list, "share");
  while (json_array_size(list) > MOST_OPERATORS) json_array_remove(list, MOST_OPERATORS);
  FOR_EACH_ITEM(row, list) json_object_set_new(row, "share", json_real(field_number(row, "share") / total));
  return list;
}

void describe_insides(const Finding *finding, json_t *entry) {
  Trace *trace = finding->analysis->model->trace;
  uint32_t site = trace_site(trace, finding_stack(finding));
  json_t *places = library_places(finding), *operators = operators_at(finding, site);
  json_t *first = field(json_array_get(places, 0), "location"),
         *name = field(json_array_get(operators, 0), "name");
  json_object_set_new(entry, "library_location", first ? json_incref(first) : json_null());
  json_object_set_new(entry, "library_places", places);
  json_object_set_new(entry, "operator", name ? json_incref(name) : json_null());
  json_object_set_new(entry, "operators", operators);
}
