#include "analyzer/compare/lines.h"

#include "analyzer/util/fields.h"
#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"

// A function with more lines than this is aligned a part at a time.
enum { MOST_ALIGNED = 1024 };

typedef ARRAY(json_t *) Rows;

static void group_by_function(json_t *groups, json_t *rows, const char *side) {
  FOR_EACH_ITEM(row, rows) {
    const json_t *place = field(row, "location");
    char *key = format_text("%s\n%s", path_name(field_text(place, "file")), field_text(place, "function"));
    json_t *group = field_object(groups, key);
    if (!field(group, side)) json_object_set_new(group, side, json_array());
    json_array_append(field(group, side), row);
    free(key);
  }
}

static int last_line_first(const void *left, const void *right) {
  const json_t *a = field(*(json_t *const *)left, "location"),
               *b = field(*(json_t *const *)right, "location");
  const char *key = field(a, "line") ? "line" : "address";
  return COMPARE(field_int(b, key), field_int(a, key));
}

static Rows in_order(json_t *array) {
  Rows rows = {0};
  FOR_EACH_ITEM(row, array) ARRAY_PUSH(rows, row);
  ARRAY_SORT(rows, last_line_first);
  return rows;
}

static int likeness(const json_t *a, const json_t *b) {
  if (!field_is(a, "api", field_text(b, "api"))) return 0;
  return 1 + 4 * field_is(a, "work", field_text(b, "work")) +
         2 * (field_number(a, "count") == field_number(b, "count"));
}

static int larger(int a, int b) { return a > b ? a : b; }

// Takes the first lines off both lists, pairing those of the heaviest common subsequence.
static void align(Rows *old, Rows *new, json_t *pairs) {
  size_t height = old->count < MOST_ALIGNED ? old->count : MOST_ALIGNED;
  size_t width = new->count < MOST_ALIGNED ? new->count : MOST_ALIGNED;
  old->count -= height;
  new->count -= width;
  json_t **a = height ? ARRAY_END(*old) : NULL, **b = width ? ARRAY_END(*new) : NULL;
  int(*best)[width + 1] = allocate(height + 1, sizeof(int[width + 1]));
  for (size_t i = 1; i <= height; i++) {
    for (size_t j = 1; j <= width; j++)
      best[i][j] =
          larger(best[i - 1][j - 1] + likeness(a[i - 1], b[j - 1]), larger(best[i - 1][j], best[i][j - 1]));
  }
  for (size_t i = height, j = width; i || j;) {
    json_t *pair = json_object();
    bool only_old = i && (!j || best[i][j] == best[i - 1][j]);
    bool only_new = !only_old && (!i || best[i][j] == best[i][j - 1]);
    if (!only_new) json_object_set(pair, "before", a[--i]);
    if (!only_old) json_object_set(pair, "after", b[--j]);
    json_array_append_new(pairs, pair);
  }
  free(best);
}

json_t *pair_lines(json_t *before, json_t *after) {
  json_t *groups = json_object(), *pairs = json_array();
  group_by_function(groups, before, "before");
  group_by_function(groups, after, "after");
  FOR_EACH_FIELD(function, group, groups) {
    Rows old = in_order(field(group, "before")), new = in_order(field(group, "after"));
    while (old.count || new.count) align(&old, &new, pairs);
    free(old.items);
    free(new.items);
  }
  json_decref(groups);
  return pairs;
}
