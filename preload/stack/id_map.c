#include "preload/stack/id_map.h"

#include <stdbool.h>

#include "preload/base/pages.h"

enum { FIRST_SLOTS = 256 };

void id_map_clear(IdMap *map) {
  pages_unmap(map->slots, map->slot_count * sizeof(IdSlot));
  *map = (IdMap){.max_slots = map->max_slots};
}

static bool make_room(IdMap *map) {
  if (map->slot_count >= map->max_slots) id_map_clear(map);
  IdMap larger = *map;
  larger.slot_count = map->slots ? map->slot_count * 2 : FIRST_SLOTS;
  larger.slots = pages_map(larger.slot_count * sizeof(IdSlot));
  if (!larger.slots) return false;
  for (uint32_t i = 0; map->slots && i < map->slot_count; i++) {
    if (map->slots[i].id) *id_map_slot(&larger, map->slots[i].hash) = map->slots[i];
  }
  id_map_clear(map);
  *map = larger;
  return true;
}

void id_map_put(IdMap *map, uint64_t hash, uint32_t id) {
  if (map->used >= map->slot_count / 4 * 3 && !make_room(map)) return;
  IdSlot *slot = id_map_slot(map, hash);
  map->used += !slot->id;
  *slot = (IdSlot){hash, id};
}
