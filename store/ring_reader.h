// Reads one ring's records. It trusts nothing in the blocks, which may come from a damaged file.
#pragma once

#include "store/ring_file.h"

typedef struct {
  Block *blocks;
  uint32_t block_count;
  uint32_t ring;
  uint64_t head;  // it reads no further
  RingCursor cursor;
} RingReader;

// Both return false or NULL where the ring is damaged, and must not be called at the head.

// The id of the next record if it is a call, else 0.
bool ring_reader_peek(const RingReader *reader, uint64_t *call_id);
// A record that lies in several blocks is put together in `scratch`, which has MAX_RECORD_BYTES.
const RecordHeader *ring_reader_next(RingReader *reader, void *scratch);
