#include "store/ring_reader.h"

#include <string.h>

// The block that holds the byte at the cursor, which it moves there.
static const Block *current_block(const RingReader *reader, RingCursor *cursor) {
  if (cursor->block >= reader->block_count || cursor->offset > BLOCK_PAYLOAD || cursor->offset % 8)
    return NULL;
  if (cursor->offset == BLOCK_PAYLOAD) {
    cursor->block = atomic_load_explicit(&reader->blocks[cursor->block].next, memory_order_relaxed);
    cursor->offset = 0;
  }
  if (cursor->block < HEADER_BLOCKS || cursor->block >= reader->block_count) return NULL;
  const Block *block = &reader->blocks[cursor->block];
  bool in_place =
      block->ring == reader->ring && block->sequence == (uint32_t)(cursor->position / BLOCK_PAYLOAD);
  return in_place && cursor->offset == cursor->position % BLOCK_PAYLOAD ? block : NULL;
}

// Returns the bytes where they lie, or gathered in `scratch`.
static const void *take(const RingReader *reader, RingCursor *cursor, size_t count, void *scratch) {
  if (count > reader->head - cursor->position) return NULL;
  for (size_t done = 0; done < count;) {
    const Block *block = current_block(reader, cursor);
    if (!block) return NULL;
    const unsigned char *bytes = block->payload + cursor->offset;
    size_t room = BLOCK_PAYLOAD - cursor->offset;
    size_t part = count - done < room ? count - done : room;
    cursor->offset += part;
    cursor->position += part;
    if (part == count) return bytes;
    memcpy((char *)scratch + done, bytes, part);
    done += part;
  }
  return scratch;
}

bool ring_reader_peek(const RingReader *reader, uint64_t *call_id) {
  struct Start {
    RecordHeader header;
    uint64_t id;
  } scratch;
  RingCursor cursor = reader->cursor;
  const struct Start *start = take(reader, &cursor, sizeof scratch, &scratch);
  *call_id = start && start->header.type == RECORD_CALL ? start->id : 0;
  return start != NULL;
}

const RecordHeader *ring_reader_next(RingReader *reader, void *scratch) {
  RingCursor cursor = reader->cursor;
  const RecordHeader *header = take(reader, &cursor, sizeof *header, scratch);
  if (!header || header->bytes <= sizeof *header || header->bytes > MAX_RECORD_BYTES || header->bytes % 8) {
    return NULL;
  }
  return take(reader, &reader->cursor, header->bytes, scratch);
}
