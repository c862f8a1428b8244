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

// Both pointers hold until the next insertion.
int64_t *map_find(const Map *map, uint64_t key);  // NULL where the key is absent
int64_t *map_slot(Map *map, uint64_t key);        // inserts 0 where the key is absent
void map_free(Map *map);

static inline const MapEntry *map_end(const Map *map) {
  return map->capacity ? map->entries + map->capacity : map->entries;
}
