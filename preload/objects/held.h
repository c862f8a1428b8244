// Keeps a pause from growing the trace. What describes an object that is made in a pause waits in memory, and
// is written only if the object is still alive when a window opens, or if the call of a live one refers to
// it. Outside a pause, whatever is given here goes straight to the ring.
#pragma once

#include "store/store.h"

typedef enum {
  HELD_THREAD = 1,  // threads.id
  HELD_STREAM,      // streams.id; a legacy stream also stands for its context
  HELD_MEMORY,      // an address
  HELD_POOL,        // the id of a pool
  HELD_IMAGE,       // module_images.id
  HELD_GRAPH,       // a CUgraph, with the calls that were captured into it
  HELD_CONTENTS,    // graph_contents.id
  HELD_EXECUTABLE,  // the id of an executable graph
  HELD_CALL,        // call_log.id
} HeldType;

typedef uint64_t HeldKey;  // 0 for none

static inline HeldKey held_key(HeldType type, uint64_t id) { return id << 8 | type; }
// Under which the end of an object that the trace knows already is held.
static inline HeldKey held_end_key(HeldKey key) { return key | 0x80; }

// A pause begins. It ends with held_write, unless `goes_on`.
void held_start(void);
void held_write(Ring *ring, bool goes_on);
void held_after_fork_in_child(void);

// Begins an object, which ends with that context at the latest. Returns false outside a pause.
bool held_begin(HeldKey key, uint32_t context_id);

// Adds a row to an object that has begun in this pause. That of any other is written.
void held_row(Ring *ring, HeldKey key, Table table, const Value *values, size_t count);
#define HELD_ROW(ring, key, table, ...)                    \
  held_row(ring, key, table, (const Value[]){__VA_ARGS__}, \
           sizeof((const Value[]){__VA_ARGS__}) / sizeof(Value))

typedef enum {
  HOLD_AS_BEGINNING,  // of a new object
  HOLD_EACH,
  HOLD_FIRST_FEW,  // of the calls that are held so for one object
  HOLD_LATEST,     // likewise
} HoldHow;

typedef struct {
  HoldHow how;
  HeldKey key;
  uint32_t context_id;  // for a beginning
  HeldKey needs[2];     // what the call refers to, besides its thread and its stream
} Hold;

// The call's kernel arguments are not held.
void held_call(Ring *ring, const CallRecord *call, Hold hold);

// Ends the object. Returns false unless it began in this pause and before that time, for another thread may
// have been given its address since. `bytes`, if any, receives those of its first call.
bool held_end(HeldKey key, int64_t time_ns, uint64_t *bytes);
static inline bool held_end_now(HeldKey key) { return held_end(key, INT64_MAX, NULL); }
void held_end_context(uint32_t context_id);
