#include "preload/stack/rows.h"

#define XXH_INLINE_ALL
#include <string.h>
#include <xxhash.h>

#include "preload/base/pages.h"
#include "preload/loader/binaries.h"
#include "preload/stack/id_map.h"

// Past the bound of its map, a repeated frame or stack gets a second row.
enum { MAX_SLOTS = 1 << 19, MAX_ID_DIGITS = 10 };

struct Rows {
  IdMap binaries, frames, stacks;
  char native_text[MAX_NATIVE_FRAMES * (MAX_ID_DIGITS + 1) + 2];
  char python_text[MAX_PYTHON_FRAMES * (MAX_ID_DIGITS + 1) + 2];
};

Rows hook_rows = {
    .binaries.max_slots = MAX_SLOTS, .frames.max_slots = MAX_SLOTS, .stacks.max_slots = MAX_SLOTS};

static _Atomic uint32_t last_binary_id, last_frame_id, last_stack_id;
static IdMap frames_by_address = {.max_slots = MAX_SLOTS};
static IdMap binaries_by_address = {.max_slots = MAX_SLOTS};

Rows *rows_create(void) {
  Rows *rows = pages_map(sizeof *rows);
  if (rows) rows->binaries.max_slots = rows->frames.max_slots = rows->stacks.max_slots = MAX_SLOTS;
  return rows;
}

// Returns whether the row is new.
static bool intern(IdMap *ids, _Atomic uint32_t *last_id, uint64_t hash, uint32_t *id) {
  *id = id_map_get(ids, hash);
  if (*id) return false;
  *id = ++*last_id;
  id_map_put(ids, hash, *id);
  return true;
}

static uint64_t hash_text(uint64_t seed, Value text) {
  return text.bytes ? XXH3_64bits_withSeed(text.bytes, text.number, seed) : seed;
}

uint64_t frame_list_hash(const FrameList *list) {
  return XXH3_64bits_withSeed(list->ids, list->count * sizeof *list->ids, list->cut);
}

uint32_t rows_binary(Rows *rows, Ring *ring, const char *path, const char *build_id) {
  uint32_t id;
  if (intern(&rows->binaries, &last_binary_id,
             hash_text(hash_text(0, value_text(path)), value_text(build_id)), &id)) {
    RING_ROW(ring, TABLE_BINARIES, value_id(id), value_text(path), value_text(build_id));
  }
  return id;
}

uint32_t rows_frame_in(Rows *rows, Ring *ring, uint32_t binary_id, uintptr_t address) {
  uint32_t id;
  if (intern(&rows->frames, &last_frame_id, hash_pair(binary_id, address), &id)) {
    RING_ROW(ring, TABLE_FRAMES, value_id(id), value_id(binary_id), value_int((int64_t)address), value_null(),
             value_null(), value_null());
  }
  return id;
}

static uint32_t loaded_binary_id(Ring *ring, const Binary *binary) {
  static char path[PATH_MAX];
  static char build_id[BUILD_ID_TEXT_BYTES];
  uint64_t place = hash_mix(0, (uintptr_t)binary->segments);
  uint32_t id = id_map_get(&binaries_by_address, place);
  if (id) return id;
  binary_absolute_path(binary, path);
  id = rows_binary(&hook_rows, ring, path, binary_build_id(binary, build_id) ? build_id : NULL);
  id_map_put(&binaries_by_address, place, id);
  return id;
}

uint32_t rows_native_frame(Ring *ring, uintptr_t return_address) {
  uint64_t place = hash_mix(0, return_address);
  uint32_t id = id_map_get(&frames_by_address, place);
  if (id) return id;
  Binary binary = {0};
  uint32_t owner = binary_at(return_address - 1, &binary) ? loaded_binary_id(ring, &binary) : 0;
  id = rows_frame_in(&hook_rows, ring, owner, return_address - binary.bias);
  id_map_put(&frames_by_address, place, id);
  return id;
}

uint32_t rows_python_frame(Rows *rows, Ring *ring, Value file, Value function, int line) {
  uint32_t id;
  if (intern(&rows->frames, &last_frame_id, hash_text(hash_text(line, file), function), &id)) {
    RING_ROW(ring, TABLE_FRAMES, value_id(id), value_null(), value_null(), file, function, value_int(line));
  }
  return id;
}

// Writes backwards from `end`, which is the order in which digits come.
static Value json_array(const FrameList *list, char *end) {
  char *start = end;
  *--start = ']';
  for (uint32_t i = list->count; i-- > 0;) {
    for (uint32_t rest = list->ids[i]; rest; rest /= 10) *--start = (char)('0' + rest % 10);
    if (i) *--start = ',';
  }
  *--start = '[';
  return value_bytes(VALUE_TEXT, start, end - start);
}

uint32_t rows_stack(Rows *rows, Ring *ring, const FrameList *native, const FrameList *python) {
  if (!native->count && !python->count) return 0;
  uint32_t id;
  if (intern(&rows->stacks, &last_stack_id, hash_pair(frame_list_hash(native), frame_list_hash(python)),
             &id)) {
    RING_ROW(ring, TABLE_STACKS, value_id(id),
             json_array(native, rows->native_text + sizeof rows->native_text),
             python->count ? json_array(python, rows->python_text + sizeof rows->python_text) : value_null(),
             value_int(native->cut || python->cut));
  }
  return id;
}

void rows_forget_addresses(void) {
  id_map_clear(&frames_by_address);
  id_map_clear(&binaries_by_address);
}

void rows_forget_all(void) {
  rows_forget_addresses();
  id_map_clear(&hook_rows.binaries);
  id_map_clear(&hook_rows.frames);
  id_map_clear(&hook_rows.stacks);
  last_binary_id = last_frame_id = last_stack_id = 0;
}
