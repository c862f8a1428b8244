#include "analyzer/findings/former_names.h"

#include "analyzer/findings/occurrences.h"
#include "analyzer/findings/places.h"
#include "analyzer/util/fields.h"

struct FormerName {
  json_t *entry;
  const char *rule, *cause;
  Map sites;
};

static void add_name(const Finding *finding, json_t *entry, const char *rule, const char *cause, Map *sites) {
  ARRAY_PUSH(finding->analysis->former_names, (struct FormerName){entry, rule, cause, *sites});
  *sites = (Map){0};
}

void former_names_note(const Finding *finding, json_t *entry) {
  Occurrences *occurrences = finding->occurrences;
  json_object_set_new(entry, "formerly", json_array());
  for (FormerPart *part = occurrences->former_parts.items; part < ARRAY_END(occurrences->former_parts);
       part++)
    add_name(finding, entry, part->rule, part->cause, &part->sites);
  bool has_frame = finding->frame.function || finding->frame.file || finding->frame.binary;
  // A rule that chose its line itself did so then too.
  if (has_frame || (finding->stack && !finding->former_cause)) {
    map_free(&occurrences->former_sites);
    occurrences->former_sites = (Map){0};
    if (!has_frame)
      *map_slot(&occurrences->former_sites,
                trace_resolve(finding->analysis->model->trace, finding->stack)->innermost_site) = 1;
  }
  add_name(finding, entry, finding->analysis->rule_name,
           finding->former_cause ? finding->former_cause : finding->cause, &occurrences->former_sites);
}

// Lines that weigh about the same may have been either's place.
static void add_heaviest(const Analysis *analysis, const struct FormerName *name, const Map *sites,
                         json_t *list) {
  int64_t most = 0;
  for (size_t i = 0; i < sites->capacity; i++)
    most = later(most, sites->entries[i].key ? sites->entries[i].value : 0);
  for (const MapEntry *site = sites->entries; site < map_end(sites); site++) {
    if (!site->key || site->value < most - most / 5) continue;
    json_t *alias = json_pack("{s:s,s:s,s:o}", "rule", name->rule, "cause", name->cause, "location",
                              frame_location(trace_site_frame(analysis->model->trace, (uint32_t)site->key)));
    bool known = field_is(name->entry, "cause", name->cause) &&
                 json_equal(field(name->entry, "location"), field(alias, "location"));
    FOR_EACH_ITEM(other, list) known |= json_equal(other, alias);
    if (!known) json_array_append(list, alias);
    json_decref(alias);
  }
}

void former_names_finish(Analysis *analysis) {
  struct FormerName *names = analysis->former_names.items, *end = ARRAY_END(analysis->former_names);
  for (const struct FormerName *name = names; name < end; name++) {
    json_t *list = field(name->entry, "formerly");
    Map together = {0};
    for (const struct FormerName *part = names; part < end; part++) {
      if (strcmp(part->cause, name->cause) != 0 || strcmp(part->rule, name->rule) != 0) continue;
      for (size_t i = 0; i < part->sites.capacity; i++)
        *map_slot(&together, part->sites.entries[i].key) += part->sites.entries[i].value;
    }
    // Races and timers were always told apart.
    if (!field_true(name->entry, "wrong_results")) add_heaviest(analysis, name, &together, list);
    add_heaviest(analysis, name, &name->sites, list);

    map_free(&together);
  }
  for (struct FormerName *name = names; name < end; name++) map_free(&name->sites);
  free(names);
}
