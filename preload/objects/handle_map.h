// What the recorder knows about a driver handle. Look-ups and insertions take no lock.
//
// An entry is never removed. The driver reuses handles, so the entry of a dead object serves the next one,
// and memory is bounded by the number of distinct handles.
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { HANDLE_BUCKET_BITS = 13 };

typedef struct HandleEntry {
  uint64_t key;
  struct HandleEntry *next;
  _Alignas(16) unsigned char value[];
} HandleEntry;

typedef struct {
  HandleEntry *_Atomic buckets[1 << HANDLE_BUCKET_BITS];
} HandleMap;

static inline size_t handle_bucket(uint64_t key) {
  return (key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - HANDLE_BUCKET_BITS);
}

static inline void *handle_find(HandleMap *map, uint64_t key) {
  HandleEntry *entry = atomic_load_explicit(&map->buckets[handle_bucket(key)], memory_order_acquire);
  while (entry && entry->key != key) entry = entry->next;
  return entry ? entry->value : NULL;
}

// A new value is all zeroes. NULL where memory has run out.
void *handle_insert(HandleMap *map, uint64_t key, size_t value_size);

#define HANDLE_VALUE(map, handle, Type) \
  ((Type *)handle_insert(map, (uint64_t)(uintptr_t)(handle), sizeof(Type)))
#define HANDLE_FIND(map, handle, Type) ((Type *)handle_find(map, (uint64_t)(uintptr_t)(handle)))

// Gives each lifetime of a handle its own id.
typedef struct {
  HandleMap map;
  atomic_uint last_id;
} HandleIds;

uint32_t handle_id(HandleIds *ids, const void *handle);        // of its current lifetime
uint32_t handle_id_renew(HandleIds *ids, const void *handle);  // begins a lifetime
