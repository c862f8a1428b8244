#include "analyzer/findings/former_names.h"

#include "analyzer/findings/occurrences.h"
#include "analyzer/findings/places.h"
#include "analyzer/util/fields.h"

struct FormerName {
  json_t *entry;
  const char *cause;
  Map sites;
};

void former_names_note(const Finding *finding, json_t *entry) {
  ARRAY_PUSH(finding->analysis->former_names,
             (struct FormerName){entry, finding->former_cause ? finding->former_cause : finding->cause, {0}});
  if (finding->frame.function || finding->frame.file || finding->frame.binary) return;
  Map *sites = &finding->analysis->former_names.items[finding->analysis->former_names.count - 1].sites;
  *sites = finding->occurrences->former_sites;
  finding->occurrences->former_sites = (Map){0};
  // A rule that chose its line itself did so then too.
  if (!finding->stack || finding->former_cause) return;
  map_free(sites);
  *sites = (Map){0};
  *map_slot(sites, trace_resolve(finding->analysis->model->trace, finding->stack)->innermost_site) = 1;
}

// Lines that weigh about the same may have been either's place.
static void add_heaviest(const Analysis *analysis, const struct FormerName *name, const Map *sites,
                         json_t *list) {
  int64_t most = 0;
  for (size_t i = 0; i < sites->capacity; i++)
    most = later(most, sites->entries[i].key ? sites->entries[i].value : 0);
  for (const MapEntry *site = sites->entries; site < sites->entries + sites->capacity; site++) {
    if (!site->key || site->value < most - most / 5) continue;
    json_t *alias = json_pack("{s:s,s:o}", "cause", name->cause, "location",
                              frame_location(trace_site_frame(analysis->model->trace, (uint32_t)site->key)));
    bool known = field_is(name->entry, "cause", name->cause) &&
                 json_equal(field(name->entry, "location"), field(alias, "location"));
    FOR_EACH_ITEM(other, list) known |= json_equal(other, alias);
    if (!known) json_array_append(list, alias);
    json_decref(alias);
  }
}

void former_names_finish(Analysis *analysis) {
  struct FormerName *names = analysis->former_names.items, *end = names + analysis->former_names.count;
  for (const struct FormerName *name = names; name < end; name++) {
    json_t *list = json_array();
    Map together = {0};
    for (const struct FormerName *part = names; part < end; part++) {
      if (strcmp(part->cause, name->cause) != 0 ||
          !field_is(part->entry, "rule", field_text(name->entry, "rule")))
        continue;
      for (size_t i = 0; i < part->sites.capacity; i++)
        *map_slot(&together, part->sites.entries[i].key) += part->sites.entries[i].value;
    }
    // Races and timers were always told apart.
    if (!field_true(name->entry, "wrong_results")) add_heaviest(analysis, name, &together, list);
    add_heaviest(analysis, name, &name->sites, list);
    json_object_set_new(name->entry, "formerly", list);
    map_free(&together);
  }
  for (struct FormerName *name = names; name < end; name++) map_free(&name->sites);
  free(names);
}
