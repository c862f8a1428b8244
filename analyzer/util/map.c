#include "analyzer/util/map.h"

#include "analyzer/util/memory.h"

static void grow(Map *map) {
  Map grown = {.capacity = map->capacity ? 2 * map->capacity : 16, .count = map->count};
  grown.entries = allocate(grown.capacity, sizeof(MapEntry));
  for (size_t i = 0; i < map->capacity; i++)
    if (map->entries[i].used) *map_probe(&grown, map->entries[i].key) = map->entries[i];
  free(map->entries);
  *map = grown;
}

int64_t *map_insert(Map *map, uint64_t key) {
  if (4 * map->count >= 3 * map->capacity) grow(map);
  MapEntry *entry = map_probe(map, key);
  *entry = (MapEntry){.key = key, .used = true};
  map->count++;
  return &entry->value;
}

void map_free(Map *map) {
  free(map->entries);
  *map = (Map){0};
}
