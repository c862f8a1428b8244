// Reads JSON objects whose keys may be absent or null. Every function takes a NULL object.
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <string.h>

#define FOR_EACH_ITEM(item, array)                                                \
  for (json_t *item##_list = (array), *item = NULL; item##_list; item##_list = 0) \
    for (size_t item##_index = 0; (item = json_array_get(item##_list, item##_index)); item##_index++)

#define FOR_EACH_FIELD(key, value, object)                                          \
  for (json_t *value##_all = (object), *value = NULL; value##_all; value##_all = 0) \
    for (const char *key = json_object_iter_key(json_object_iter(value##_all));     \
         key && (value = json_object_iter_value(json_object_key_to_iter(key)));     \
         key = json_object_iter_key(json_object_iter_next(value##_all, json_object_key_to_iter(key))))

// NULL for a null too.
static inline json_t *field(const json_t *object, const char *key) {
  json_t *value = json_object_get(object, key);
  return json_is_null(value) ? NULL : value;
}

static inline const char *field_text(const json_t *object, const char *key) {
  const char *text = json_string_value(field(object, key));
  return text ? text : "";
}

static inline bool field_is(const json_t *object, const char *key, const char *text) {
  return strcmp(field_text(object, key), text) == 0;
}

static inline double field_number(const json_t *object, const char *key) {
  return json_number_value(field(object, key));
}

static inline long long field_int(const json_t *object, const char *key) {
  return json_integer_value(field(object, key));
}

static inline bool field_true(const json_t *object, const char *key) {
  return json_is_true(field(object, key));
}

static inline size_t field_count(const json_t *object, const char *key) {
  return json_array_size(field(object, key));
}

// A string from any bytes, or null for NULL.
json_t *json_text(const char *text);
json_t *json_formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));

// The object under `key`, which is added where there is none.
json_t *field_object(json_t *object, const char *key);
void field_add_number(json_t *object, const char *key, double amount);
void field_add_int(json_t *object, const char *key, long long amount);
// Shares the value; one that is absent becomes null.
void field_copy(json_t *to, const json_t *from, const char *key);

json_t *object_values(json_t *object);                // a new array
bool array_holds(json_t *array, const json_t *item);  // that very item, and not an equal one
// Orders an array of objects by a numeric key, largest first. Equal ones keep their order.
void sort_by_field(json_t *array, const char *key);
