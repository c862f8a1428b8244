#include "analyzer/compare/names.h"

#include "analyzer/util/fields.h"

static json_t *name_in(const json_t *entry, const json_t *finding) {
  json_t *name = json_object();
  field_copy(name, field(entry, "rule") ? entry : finding, "rule");
  field_copy(name, entry, "cause");
  field_copy(name, entry, "location");
  return name;
}

json_t *former_names(const json_t *finding) {
  json_t *names = json_array();
  FOR_EACH_ITEM(entry, field(finding, "formerly")) json_array_append_new(names, name_in(entry, finding));
  return names;
}

json_t *all_names(const json_t *finding) {
  json_t *names = former_names(finding);
  json_array_insert_new(names, 0, name_in(finding, finding));
  return names;
}
