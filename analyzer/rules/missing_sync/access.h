// One operation's use of one piece of memory, and whether two of them clash.
#pragma once

#include "analyzer/model/model.h"
#include "analyzer/model/ordering.h"

typedef enum {
  USE_READ,
  USE_UNKNOWN,
  USE_MAY_WRITE,  // not const, in a kernel that marks nothing const
  USE_WRITE,
} Use;

typedef struct {
  uint64_t address;
  uint64_t bytes;             // from the first byte to the last; 0 for a kernel's pointer
  uint32_t row_bytes, pitch;  // 0 where it has no holes
  uint64_t origin;   // equal where two do the same: one parameter of one kernel, copies from one source
  uint32_t scalars;  // a hash of the kernel's numbers
  uint32_t call;
  uint32_t node_stack;  // where it was put in its graph
  uint32_t node;        // and as which of its kernels, copies and memsets
  Mark mark;
  uint16_t indexes;  // a bit for each small number among the kernel's: it may be that of a chunk
  uint8_t use;
  bool names_part : 1;    // the kernel's numbers say which part of the buffer it works on
  bool at_base : 1;       // the kernel is only ever given the start of this allocation
  bool lacks_const : 1;   // nothing else says that the kernel writes it
  bool hidden_order : 1;  // work was pending that can order streams in ways that no call shows
} Access;

typedef ARRAY(Access) Accesses;

static inline const Call *access_call(const Model *model, const Access *access) {
  return &model->calls.items[access->call];
}

static inline const Op *access_op(const Model *model, const Access *access) {
  return &model->ops.items[access_call(model, access)->op];
}

enum { COMPARED_NUMBERS = 8 };

// How one parameter of one kernel has pointed into an allocation.
typedef struct {
  uint32_t origin, address;           // the low bits of its first Access's
  uint8_t numbers[COMPARED_NUMBERS];  // a hash of each of the first launch's
  uint8_t changed;                    // a bit for each of those
  bool moves;
  bool offset_moves;  // a number that changes has looked like an offset
} Usage;

enum { USAGES = 6, MOST_PENDING = 64 };

typedef struct {
  uint64_t address, bytes;
  uint32_t call;
  bool is_pool;  // a framework cuts it into arrays
  bool touched;
  Accesses pending;      // recent uses that the host has not seen complete, oldest first
  Usage usages[USAGES];  // the newest, in a ring
  size_t usage_count;
} Allocation;

typedef enum {
  CLASH_NONE,
  CLASH_TWO_WRITERS,  // kernels that may well write different parts
  CLASH_SURE,
} Clash;

Clash access_clash(const Access *a, const Access *b, const Allocation *allocation);
