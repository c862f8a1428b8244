#include "preload/stack/rows.h"

#define XXH_INLINE_ALL
#include <string.h>
#include <xxhash.h>

#include "preload/loader/binaries.h"
#include "preload/stack/id_map.h"

// Past the bound of its map, a repeated frame or stack gets a second row.
enum { MAX_SLOTS = 1 << 19, MAX_ID_DIGITS = 10 };

typedef struct {
  IdMap ids;
  uint32_t last_id;
} Rows;

static Rows binaries = {.ids.max_slots = MAX_SLOTS};
static Rows frames = {.ids.max_slots = MAX_SLOTS};
static Rows stacks = {.ids.max_slots = MAX_SLOTS};
static IdMap frames_by_address = {.max_slots = MAX_SLOTS};
static IdMap binaries_by_address = {.max_slots = MAX_SLOTS};

// Returns whether the row is new.
static bool intern(Rows *rows, uint64_t hash, uint32_t *id) {
  *id = id_map_get(&rows->ids, hash);
  if (*id) return false;
  *id = ++rows->last_id;
  id_map_put(&rows->ids, hash, *id);
  return true;
}

static uint64_t hash_text(uint64_t seed, Value text) {
  return text.bytes ? XXH3_64bits_withSeed(text.bytes, text.number, seed) : seed;
}

uint64_t frame_list_hash(const FrameList *list) {
  return XXH3_64bits_withSeed(list->ids, list->count * sizeof *list->ids, list->cut);
}

static uint32_t binary_id(Ring *ring, const Binary *binary) {
  static char path[PATH_MAX];
  static char build_id[BUILD_ID_TEXT_BYTES];
  uint64_t place = hash_mix(0, (uintptr_t)binary->segments);
  uint32_t id = id_map_get(&binaries_by_address, place);
  if (id) return id;
  binary_absolute_path(binary, path);
  Value build = value_text(binary_build_id(binary, build_id) ? build_id : NULL);
  if (intern(&binaries, hash_text(hash_text(0, value_text(path)), build), &id)) {
    RING_ROW(ring, TABLE_BINARIES, value_id(id), value_text(path), build);
  }
  id_map_put(&binaries_by_address, place, id);
  return id;
}

uint32_t rows_native_frame(Ring *ring, uintptr_t return_address) {
  uint64_t place = hash_mix(0, return_address);
  uint32_t id = id_map_get(&frames_by_address, place);
  if (id) return id;
  Binary binary = {0};
  uint32_t owner = binary_at(return_address - 1, &binary) ? binary_id(ring, &binary) : 0;
  uintptr_t address = return_address - binary.bias;
  if (intern(&frames, hash_pair(owner, address), &id)) {
    RING_ROW(ring, TABLE_FRAMES, value_id(id), value_id(owner), value_int((int64_t)address), value_null(),
             value_null(), value_null());
  }
  id_map_put(&frames_by_address, place, id);
  return id;
}

uint32_t rows_python_frame(Ring *ring, Value file, Value function, int line) {
  uint32_t id;
  if (intern(&frames, hash_text(hash_text(line, file), function), &id)) {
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

uint32_t rows_stack(Ring *ring, const FrameList *native, const FrameList *python) {
  static char native_text[MAX_NATIVE_FRAMES * (MAX_ID_DIGITS + 1) + 2];
  static char python_text[MAX_PYTHON_FRAMES * (MAX_ID_DIGITS + 1) + 2];
  if (!native->count && !python->count) return 0;
  uint32_t id;
  if (intern(&stacks, hash_pair(frame_list_hash(native), frame_list_hash(python)), &id)) {
    RING_ROW(ring, TABLE_STACKS, value_id(id), json_array(native, native_text + sizeof native_text),
             python->count ? json_array(python, python_text + sizeof python_text) : value_null(),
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
  id_map_clear(&binaries.ids);
  id_map_clear(&frames.ids);
  id_map_clear(&stacks.ids);
  binaries.last_id = frames.last_id = stacks.last_id = 0;
}
