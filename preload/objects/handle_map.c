#include "preload/objects/handle_map.h"

#include <stdlib.h>

void *handle_insert(HandleMap *map, uint64_t key, size_t value_size) {
  HandleEntry *_Atomic *bucket = &map->buckets[handle_bucket(key)];
  HandleEntry *fresh = NULL;
  for (;;) {
    HandleEntry *head = atomic_load_explicit(bucket, memory_order_acquire);
    void *value = handle_find(map, key);
    if (value) {
      free(fresh);
      return value;
    }
    if (!fresh) fresh = calloc(1, sizeof *fresh + value_size);
    if (!fresh) return NULL;
    fresh->key = key;
    fresh->next = head;
    if (atomic_compare_exchange_strong(bucket, &head, fresh)) return fresh->value;
  }
}

uint32_t handle_id_renew(HandleIds *ids, const void *handle) {
  atomic_uint *slot = HANDLE_VALUE(&ids->map, handle, atomic_uint);
  if (!slot) return 0;
  uint32_t id = ++ids->last_id;
  *slot = id;
  return id;
}

uint32_t handle_id(HandleIds *ids, const void *handle) {
  const atomic_uint *slot = HANDLE_FIND(&ids->map, handle, atomic_uint);
  uint32_t id = slot ? atomic_load_explicit(slot, memory_order_relaxed) : 0;
  return id ? id : handle_id_renew(ids, handle);
}
