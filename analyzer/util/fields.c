#include "analyzer/util/fields.h"

#include <stdarg.h>

#include "analyzer/util/memory.h"
#include "analyzer/util/text.h"

json_t *json_text(const char *text) {
  if (!text) return json_null();
  char *valid = text_valid_utf8(text);
  json_t *string = json_string(valid);
  free(valid);
  return string;
}

json_t *json_formatted(const char *format, ...) {
  va_list values;
  va_start(values, format);
  char *text = NULL;
  if (vasprintf(&text, format, values) < 0) text = NULL;
  va_end(values);
  json_t *string = json_text(text);
  free(text);
  return string;
}

json_t *field_object(json_t *object, const char *key) {
  if (!field(object, key)) json_object_set_new(object, key, json_object());
  return field(object, key);
}

void field_add_number(json_t *object, const char *key, double amount) {
  json_object_set_new(object, key, json_real(field_number(object, key) + amount));
}

void field_add_int(json_t *object, const char *key, long long amount) {
  long long sum;
  if (!__builtin_add_overflow(field_int(object, key), amount, &sum))
    json_object_set_new(object, key, json_integer(sum));
}

void field_copy(json_t *to, const json_t *from, const char *key) {
  json_t *value = field(from, key);
  json_object_set(to, key, value ? value : json_null());
}

json_t *object_values(json_t *object) {
  json_t *values = json_array();
  FOR_EACH_FIELD(key, value, object) json_array_append(values, value);
  return values;
}

typedef struct {
  json_t *item;
  double rank;
  size_t position;
} Ranked;

static int largest_first(const void *left, const void *right) {
  const Ranked *a = left, *b = right;
  return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->position, b->position);
}

void sort_by_field(json_t *array, const char *key) {
  ARRAY(Ranked) ranked = {0};
  FOR_EACH_ITEM(item, array)
  ARRAY_PUSH(ranked, (Ranked){json_incref(item), field_number(item, key), item_index});
  ARRAY_SORT(ranked, largest_first);
  for (size_t i = 0; i < ranked.count; i++) json_array_set_new(array, i, ranked.items[i].item);
  free(ranked.items);
}

bool array_holds(json_t *array, const json_t *item) {
  FOR_EACH_ITEM(held, array) {
    if (held == item) return true;
  }
  return false;
}
