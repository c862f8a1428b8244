#include "analyzer/util/map.h"

#include "analyzer/util/memory.h"

static MapEntry *probe(const Map *map, uint64_t key) {
  uint64_t hash = (key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15);
  size_t mask = map->capacity - 1;
  size_t index = (hash >> 32) & mask;
  while (map->entries[index].used && map->entries[index].key != key) index = (index + 1) & mask;
  return &map->entries[index];
}

static void grow(Map *map) {
  Map grown = {.capacity = map->capacity ? 2 * map->capacity : 16, .count = map->count};
  grown.entries = allocate(grown.capacity, sizeof(MapEntry));
  for (size_t i = 0; i < map->capacity; i++)
    if (map->entries[i].used) *probe(&grown, map->entries[i].key) = map->entries[i];
  free(map->entries);
  *map = grown;
}

int64_t *map_find(const Map *map, uint64_t key) {
  if (!map->capacity) return NULL;
  MapEntry *entry = probe(map, key);
  return entry->used ? &entry->value : NULL;
}

int64_t *map_slot(Map *map, uint64_t key) {
  if (4 * map->count >= 3 * map->capacity) grow(map);
  MapEntry *entry = probe(map, key);
  if (!entry->used) {
    *entry = (MapEntry){.key = key, .used = true};
    map->count++;
  }
  return &entry->value;
}

void map_free(Map *map) {
  free(map->entries);
  *map = (Map){0};
}
