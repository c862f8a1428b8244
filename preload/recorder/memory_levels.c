#include "preload/recorder/memory_levels.h"

#include "preload/base/time.h"
#include "preload/objects/capture.h"
#include "preload/objects/context.h"
#include "preload/objects/driver.h"

enum { MOST_DEVICES = 128 };  // PyTorch keeps a device's number in a signed byte
// The driver's answer can be slow on a shared GPU, so the pause after a question grows with its cost.
enum { PAUSE_FOR_COST = 1000 };
#define LEAST_PAUSE_NS (100 * NS_PER_MS)

typedef struct {
  _Atomic uint64_t live, pool, highest_live, highest_pool;
  _Atomic int64_t next_question_ns;
} Level;

static Level levels[MOST_DEVICES];

static void write_level(const Thread *thread, int device, Value used) {
  const Level *level = &levels[device];
  RING_ROW(thread->ring, TABLE_MEMORY_LEVELS, value_int(now_ns()), value_int(device), used,
           level->highest_pool ? value_int((int64_t)level->live) : value_null(), value_id(level->pool));
}

void levels_after_allocation(const Call *call) {
  // Asking during a capture could invalidate it.
  if (!call->context || call_is_in_pause(call) || captures_are_open()) return;
  int device = call->context->device;
  if (device < 0 || device >= MOST_DEVICES) return;
  int64_t start_ns = call->record.end_ns;
  if (call->record.result != CUDA_ERROR_OUT_OF_MEMORY && start_ns < levels[device].next_question_ns) return;
  size_t free_bytes, total_bytes;
  if (DRIVER_OK(cuMemGetInfo_v2, &free_bytes, &total_bytes))
    write_level(call->thread, device, value_int((int64_t)(total_bytes - free_bytes)));
  levels[device].next_question_ns = start_ns + LEAST_PAUSE_NS + PAUSE_FOR_COST * (now_ns() - start_ns);
  thread_own_time(call->thread, start_ns, "describe");
}

// Only a rise of a hundredth counts, so that a run of any length has few rows.
static bool raise_to(_Atomic uint64_t *highest, uint64_t bytes) {
  uint64_t before = atomic_load_explicit(highest, memory_order_relaxed);
  if (bytes <= before + before / 100) return false;
  *highest = bytes;
  return true;
}

void levels_note_pool(const Thread *thread, int device, uint64_t live_bytes, uint64_t pool_bytes) {
  Level *level = &levels[device];
  atomic_store_explicit(&level->live, live_bytes, memory_order_relaxed);
  atomic_store_explicit(&level->pool, pool_bytes, memory_order_relaxed);
  if (!thread) return;
  bool pool_is_higher = raise_to(&level->highest_pool, pool_bytes);
  if (raise_to(&level->highest_live, live_bytes) || pool_is_higher) write_level(thread, device, value_null());
}
