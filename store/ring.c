// Putting records, on the program's threads. A record is written past the ring's head, and exists once the
// head has moved.
#include <string.h>

#include "store/state.h"
#include "store/text.h"

enum { CACHE_LINE_BYTES = 64 };

typedef struct {
  Ring *ring;
  RingCursor cursor;
  int64_t waited_since_ns;
} Put;

static uint32_t take_data_block(Pool *pool, uint32_t ring, uint32_t sequence, bool may_use_reserve,
                                int64_t *waited_since_ns) {
  uint32_t index = pool_take(pool, may_use_reserve, waited_since_ns);
  if (!index) return 0;
  Block *block = &pool->blocks[index];
  atomic_store_explicit(&block->kind, BLOCK_DATA, memory_order_relaxed);
  atomic_store_explicit(&block->next, 0, memory_order_relaxed);
  block->ring = ring;
  block->sequence = sequence;
  return index;
}

static Ring *create_ring(Pool *pool) {
  int64_t waited_since_ns = 0;
  uint32_t index = pool_take(pool, true, &waited_since_ns);
  uint32_t first = index ? take_data_block(pool, index, 0, true, &waited_since_ns) : 0;
  if (!first) {
    if (index) block_push(pool, &pool->reserve, index);
    pool->header->dropped++;
    return NULL;
  }
  Ring *ring = pool_ring(pool, index);
  *ring = (Ring){.control.first_block = first, .pool = pool, .cursor.block = first, .index = index};
  pool->blocks[index].kind = BLOCK_CONTROL;
  pool->ring_count++;
  uint32_t older = pool->newest_ring;
  do {
    ring->older_ring = older;
  } while (!atomic_compare_exchange_weak(&pool->newest_ring, &older, index));
  return ring;
}

Ring *ring_acquire(Store *store) {
  if (!store || !store->pool.blocks) return NULL;
  uint32_t idle = block_pop(&store->pool, &store->pool.idle_rings);
  return idle ? pool_ring(&store->pool, idle) : create_ring(&store->pool);
}

void ring_release(Ring *ring) {
  if (!ring || !ring->pool) return;
  for (int slot = 0; slot < IN_FLIGHT_SLOTS; slot++) ring->control.in_flight[slot].start_ns = 0;
  block_push(ring->pool, &ring->pool->idle_rings, ring->index);
}

InFlight *ring_in_flight(Ring *ring, InFlightSlot slot) { return &ring->control.in_flight[slot]; }

// Links enough blocks for the whole record, or none.
static bool make_room(Put *put, size_t bytes, bool may_use_reserve) {
  Pool *pool = put->ring->pool;
  Block *current = &pool->blocks[put->cursor.block];
  Block *last = current;
  for (size_t room = BLOCK_PAYLOAD - put->cursor.offset; room < bytes; room += BLOCK_PAYLOAD) {
    uint32_t added =
        take_data_block(pool, put->ring->index, last->sequence + 1, may_use_reserve, &put->waited_since_ns);
    if (!added) {
      if (last != current) pool_give_chain(pool, current->next, 0);
      return false;
    }
    atomic_store_explicit(&last->next, added, memory_order_relaxed);
    last = &pool->blocks[added];
  }
  return true;
}

static void put_bytes(Put *put, const void *bytes, size_t count) {
  Block *blocks = put->ring->pool->blocks;
  RingCursor *cursor = &put->cursor;
  for (size_t done = 0; done < count;) {
    if (cursor->offset == BLOCK_PAYLOAD) {
      cursor->block = atomic_load_explicit(&blocks[cursor->block].next, memory_order_relaxed);
      cursor->offset = 0;
    }
    size_t room = BLOCK_PAYLOAD - cursor->offset;
    size_t part = count - done < room ? count - done : room;
    memcpy(blocks[cursor->block].payload + cursor->offset, (const char *)bytes + done, part);
    cursor->offset += part;
    done += part;
  }
  cursor->position += count;
}

static bool put_begin(Put *put, Ring *ring, RecordHeader header) {
  if (!ring || !ring->pool) return false;
  *put = (Put){.ring = ring, .cursor = ring->cursor};
  bool is_meta = header.type == RECORD_ROW && header.table == TABLE_META;
  if (header.bytes > MAX_RECORD_BYTES || !make_room(put, header.bytes, is_meta)) {
    ring->pool->header->dropped++;
    return false;
  }
  put_bytes(put, &header, sizeof header);
  return true;
}

// Returns when the put began to wait for the writer, or 0.
static int64_t put_end(const Put *put) {
  put->ring->cursor = put->cursor;
  atomic_store_explicit(&put->ring->control.head, put->cursor.position, memory_order_release);
  return put->waited_since_ns;
}

static size_t stored_bytes(const Value *value, size_t limit) {
  if (!value_has_bytes(value->type)) return 0;
  if ((size_t)value->number <= limit) return (size_t)value->number;
  return value->type == VALUE_BLOB ? limit : text_kept_bytes(value->bytes, limit) + CUT_MARK_BYTES;
}

static void put_value(Put *put, const Value *value, size_t limit) {
  static const char zeroes[8];
  size_t bytes = stored_bytes(value, limit);
  bool has_bytes = value_has_bytes(value->type);
  PackedValue packed = {.number = has_bytes ? (int64_t)bytes : value->number, .type = value->type};
  size_t mark = has_bytes && value->type != VALUE_BLOB && packed.number != value->number ? CUT_MARK_BYTES : 0;
  put_bytes(put, &packed, sizeof packed);
  put_bytes(put, value->bytes, bytes - mark);
  put_bytes(put, CUT_MARK, mark);
  put_bytes(put, zeroes, padded(bytes) - bytes);
}

static int64_t put_row(Ring *ring, Table table, const Value *values, size_t count) {
  size_t limit = table == TABLE_SOURCES ? MAX_SOURCE_BYTES : MAX_NAME_BYTES;
  RecordHeader header = {.bytes = sizeof header, .type = RECORD_ROW, .table = table};
  for (size_t i = 0; i < count; i++) {
    header.bytes += sizeof(PackedValue) + padded(stored_bytes(&values[i], limit));
  }
  Put put;
  if (!put_begin(&put, ring, header)) return 0;
  for (size_t i = 0; i < count; i++) put_value(&put, &values[i], limit);
  return put_end(&put);
}

static void record_wait(Ring *ring, int64_t since_ns) {
  if (!since_ns) return;
  Value row[] = {value_int(this_tid()), value_int(since_ns), value_int(clock_ns(CLOCK_MONOTONIC) - since_ns),
                 value_text("writer")};
  put_row(ring, TABLE_OWN_TIME, row, sizeof row / sizeof *row);
}

void ring_put_row(Ring *ring, Table table, const Value *values, size_t count) {
  record_wait(ring, put_row(ring, table, values, count));
}

__attribute__((noinline)) static void put_across_blocks(Ring *ring, RecordHeader header, const void *body) {
  Put put;
  if (!put_begin(&put, ring, header)) return;
  put_bytes(&put, body, header.bytes - sizeof header);
  record_wait(ring, put_end(&put));
}

static inline void put_plain(Ring *ring, RecordType type, const void *body, size_t body_bytes) {
  if (!ring || !ring->pool) return;
  RecordHeader header = {.bytes = sizeof header + body_bytes, .type = type};
  RingCursor *cursor = &ring->cursor;
  if (cursor->offset + header.bytes > BLOCK_PAYLOAD) {
    put_across_blocks(ring, header, body);
    return;
  }
  unsigned char *place = ring->pool->blocks[cursor->block].payload + cursor->offset;
  // The writer's core last held these lines, and the program's next atomic operation would wait for them.
  for (size_t ahead = 3; ahead <= 5; ahead++) __builtin_prefetch(place + ahead * CACHE_LINE_BYTES, 1);
  memcpy(place, &header, sizeof header);
  memcpy(place + sizeof header, body, body_bytes);
  cursor->offset += header.bytes;
  cursor->position += header.bytes;
  atomic_store_explicit(&ring->control.head, cursor->position, memory_order_release);
}

void ring_put_call(Ring *ring, const CallRecord *call) {
  size_t words = call->argument_count < MAX_ARGUMENT_WORDS ? call->argument_count : MAX_ARGUMENT_WORDS;
  put_plain(ring, RECORD_CALL, call, CALL_FIXED_BYTES + words * sizeof *call->arguments);
}

void ring_put_gpu_times(Ring *ring, const GpuTime *times, size_t count) {
  enum { TIMES_PER_RECORD = 128 };
  for (size_t done = 0; done < count; done += TIMES_PER_RECORD) {
    size_t part = count - done < TIMES_PER_RECORD ? count - done : TIMES_PER_RECORD;
    put_plain(ring, RECORD_GPU_TIMES, times + done, part * sizeof *times);
  }
}
