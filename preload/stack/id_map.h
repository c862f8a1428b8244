// A bounded map from 64-bit hashes to ids, in memory of its own: it never calls malloc.
#pragma once

#include <stdint.h>

typedef struct {
  uint64_t hash;
  uint32_t id;  // 0 in a free slot
} IdSlot;

// Starts zeroed, except for max_slots, a power of two.
typedef struct {
  IdSlot *slots;
  uint32_t slot_count;
  uint32_t used;
  uint32_t max_slots;
} IdMap;

static inline uint64_t hash_mix(uint64_t hash, uint64_t value) {
  unsigned __int128 product =
      (unsigned __int128)(hash ^ value ^ UINT64_C(0x2545f4914f6cdd1d)) * UINT64_C(0x9e3779b97f4a7c15);
  return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_pair(uint64_t first, uint64_t second) {
  return hash_mix(hash_mix(0, first), second);
}

// The slot that holds the hash, or the free one where it belongs.
static inline IdSlot *id_map_slot(const IdMap *map, uint64_t hash) {
  uint32_t mask = map->slot_count - 1;
  uint32_t index = hash & mask;
  while (map->slots[index].id && map->slots[index].hash != hash) index = (index + 1) & mask;
  return &map->slots[index];
}

static inline uint32_t id_map_get(const IdMap *map, uint64_t hash) {
  return map->slots ? id_map_slot(map, hash)->id : 0;
}

// A map that cannot grow any further forgets what it held, so use it only as a cache.
void id_map_put(IdMap *map, uint64_t hash, uint32_t id);

// Also returns the map's memory.
void id_map_clear(IdMap *map);
