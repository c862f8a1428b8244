// Lists, and handles that are reused after they are destroyed.
#include "tests/sim/driver/driver.h"

Object *all_objects[OBJECT_TYPES];
static Object *free_objects[OBJECT_TYPES];

static void *or_abort(void *memory) {
  if (!memory) abort();
  return memory;
}

void *allocate(size_t bytes) { return or_abort(calloc(1, bytes ? bytes : 1)); }

void list_add(List *list, void *item) {
  bool full = (list->count & (list->count - 1)) == 0;
  if (full) list->items = or_abort(realloc(list->items, MAX(2 * list->count, 1) * sizeof(void *)));
  list->items[list->count++] = item;
}

bool list_has(const List *list, const void *item) {
  for (size_t i = 0; i < list->count; i++)
    if (list->items[i] == item) return true;
  return false;
}

void list_merge(List *list, void *const *items, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (!list_has(list, items[i])) list_add(list, items[i]);
}

void list_clear(List *list) {
  free(list->items);
  *list = (List){0};
}

void *object_new(ObjectType type, size_t bytes) {
  static uint32_t last_id;
  Object *object = free_objects[type];
  if (object) {
    free_objects[type] = object->next_free;
    memset(object + 1, 0, bytes - sizeof *object);
  } else {
    object = allocate(bytes);
    object->next = all_objects[type];
    all_objects[type] = object;
  }
  object->type = type;
  object->id = ++last_id;
  object->context = current_context();
  return object;
}

void object_free(void *handle) {
  Object *object = handle;
  object->next_free = free_objects[object->type];
  free_objects[object->type] = object;
  object->type = 0;
}

bool object_is(const void *handle, ObjectType type) {
  return (uintptr_t)handle > 4096 && ((const Object *)handle)->type == type;
}
