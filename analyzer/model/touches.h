// The memory that a call's GPU work is given, and what it does with it as far as signatures and conventions
// tell.
#pragma once

#include "analyzer/model/model.h"

typedef enum {
  TOUCH_READS = 1,
  TOUCH_WRITES = 2,
  TOUCH_UNKNOWN = 0,
} TouchKind;

typedef struct {
  uint64_t address, bytes;  // 1 byte for a kernel's pointer
  uint32_t call;
  uint8_t position;  // among the call's
  uint8_t kind;      // TouchKinds
} Touch;

typedef ARRAY(Touch) Touches;

// Of a graph, it adds those of the first few nodes.
void touches_add(Touches *touches, const Model *model, uint32_t call);
