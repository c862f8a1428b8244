#include "analyzer/model/memory_levels.h"

#include "analyzer/model/lookup.h"

#define LEVELS \
  "SELECT time_ns, device, used_bytes, live_bytes, pool_bytes FROM memory_levels ORDER BY time_ns"
enum { TIME, DEVICE, USED, LIVE, POOL };

static int64_t bytes_in(sqlite3_stmt *row, int column) {
  return sqlite3_column_type(row, column) == SQLITE_NULL ? -1 : later(0, sqlite3_column_int64(row, column));
}

uint64_t memory_not_yet_mapped(const Model *model, uint32_t call) {
  int64_t bytes = 0;
  for (uint32_t index = call; index; index = model->calls.items[index].previous) {
    const Call *made = &model->calls.items[index];
    const CallExtra *extra = call_extra(model, made);
    bool creates = made->kind == KIND_VIRTUAL_MEMORY && extra->bytes && !extra->address;
    if ((!creates && made->kind != KIND_ALLOC_MAPPED) || extra->bytes > LARGEST_BLOCK) break;
    if (made->marks & MARK_FAILED) continue;
    bytes += creates ? (int64_t)extra->bytes : -(int64_t)extra->bytes;
  }
  return (uint64_t)later(0, bytes);
}

MemoryLevel memory_level_at(const Model *model, const Holdings *holdings, uint32_t device, uint32_t call) {
  MemoryLevel level = {-1, -1, -1};
  uint32_t next = call_next(model, call);
  int64_t until = next ? model->calls.items[next].start : INT64_MAX, asked_at = 0;
  FOR_EACH_ROW(row, model, LEVELS) {
    int64_t time = model_time(model, sqlite3_column_int64(row, TIME));
    if (sqlite3_column_int64(row, DEVICE) != model->devices.items[device].ordinal || time > until) continue;
    level.live = bytes_in(row, LIVE);
    level.pool = bytes_in(row, POOL);
    if (bytes_in(row, USED) < 0) continue;
    level.elsewhere = bytes_in(row, USED);
    asked_at = time;
  }
  if (level.elsewhere < 0) return level;
  uint32_t after = call + 1;
  while (after > 1 && model->calls.items[after - 1].start > asked_at) after--;
  uint64_t own = holdings_bytes(holdings, device, after) + memory_not_yet_mapped(model, after - 1);
  level.elsewhere = later(0, level.elsewhere - (int64_t)(own & INT64_MAX));
  return level;
}

MemoryLevel memory_level_at_most(const Model *model, const Holdings *holdings, uint32_t device,
                                 uint32_t call) {
  MemoryLevel level = memory_level_at(model, holdings, device, call);
  FOR_EACH_ROW(row, model, LEVELS) {
    if (sqlite3_column_int64(row, DEVICE) != model->devices.items[device].ordinal) continue;
    level.live = later(level.live, bytes_in(row, LIVE));
    level.pool = later(level.pool, bytes_in(row, POOL));
  }
  return level;
}
