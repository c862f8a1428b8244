// A hash map from integers to integers. All zeroes is an empty one.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t key;
  int64_t value;
  bool used;
} MapEntry;

typedef struct {
  MapEntry *entries;  // `capacity` of them, for iteration
  size_t capacity;
  size_t count;
} Map;

// Look-ups are inline, since a report makes a dozen for each call. These two serve the two below.
int64_t *map_insert(Map *map, uint64_t key);  // one that is absent
static inline MapEntry *map_probe(const Map *map, uint64_t key) {
  uint64_t hash = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
  size_t mask = map->capacity - 1;
  size_t index = (hash >> 32) & mask;
  while (map->entries[index].used && map->entries[index].key != key) index = (index + 1) & mask;
  return &map->entries[index];
}

// NULL where the key is absent. The pointer holds until the next insertion.
static inline int64_t *map_find(const Map *map, uint64_t key) {
  if (!map->capacity) return NULL;
  MapEntry *entry = map_probe(map, key);
  return entry->used ? &entry->value : NULL;
}

// The same, but inserts 0 where the key is absent.
static inline int64_t *map_slot(Map *map, uint64_t key) {
  int64_t *value = map_find(map, key);
  return value ? value : map_insert(map, key);
}

void map_free(Map *map);

static inline const MapEntry *map_end(const Map *map) {
  return map->capacity ? map->entries + map->capacity : map->entries;
}
