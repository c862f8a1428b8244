#include "analyzer/compare/pairs.h"

#include <math.h>

#include "analyzer/util/fields.h"
#include "analyzer/util/text.h"

static void add_pair(json_t *pairs, json_t *before, json_t *after) {
  json_array_append_new(pairs, json_pack("{s:O?,s:O?}", "before", before, "after", after));
}

json_t *pair_most_alike(json_t *before, json_t *after, Likeness likeness) {
  json_t *pairs = json_array(), *old = json_array(), *new = json_array();
  json_array_extend(old, before);
  json_array_extend(new, after);
  for (;;) {
    double best = 0;
    size_t best_old = 0, best_new = 0;
    FOR_EACH_ITEM(a, old) FOR_EACH_ITEM(b, new) {
      if (likeness(a, b) <= best) continue;
      best = likeness(a, b);
      best_old = a_index;
      best_new = b_index;
    }
    if (best == 0) break;
    add_pair(pairs, json_array_get(old, best_old), json_array_get(new, best_new));
    json_array_remove(old, best_old);
    json_array_remove(new, best_new);
  }
  FOR_EACH_ITEM(item, old) add_pair(pairs, item, NULL);
  FOR_EACH_ITEM(item, new) add_pair(pairs, NULL, item);
  json_decref(old);
  json_decref(new);
  return pairs;
}

static bool same(const json_t *a, const json_t *b, const char *key) {
  return field_is(a, key, field_text(b, key));
}

bool in_same_function(const json_t *a, const json_t *b) {
  const json_t *here = field(a, "location"), *there = field(b, "location");
  return same(here, there, "function") &&
         (!field(here, "file") || !field(there, "file") ||
          !strcmp(path_name(field_text(here, "file")), path_name(field_text(there, "file"))));
}

double line_nearness(const json_t *a, const json_t *b) {
  return 1 /
         (2 + fabs(field_number(field(a, "location"), "line") - field_number(field(b, "location"), "line")));
}

double finding_likeness(const json_t *before, const json_t *after) {
  if (!same(before, after, "rule") || !in_same_function(before, after)) return 0;
  return 1 + 4 * same(before, after, "cause") +
         2 * (field_int(before, "count") == field_int(after, "count")) + line_nearness(before, after);
}
