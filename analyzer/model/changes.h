// Edits and the cost of tracing, spread out by call and by op for the replay to look up. Pages that no edit
// touches take no memory.
#pragma once

#include "analyzer/model/edits.h"

// Changes.call_flags
enum {
  CHANGE_NO_WAIT = 1,
  CHANGE_DEFER_WAIT = 2,
  CHANGE_INTO_GRAPH = 4,
  CHANGE_CUT = 8,
  CHANGE_COST = 16,
  CHANGE_NO_CALLBACK_WAKE = 32,
  CHANGE_OWN_WORK = 64,
};

// Changes.op_flags
enum {
  CHANGE_DURATION = 1,
  CHANGE_PROMPT = 2,
  CHANGE_MOVED = 4,
  CHANGE_OFFLOADED = 8,
  CHANGE_NO_QUEUE = 16,
  CHANGE_GRAPH_NODE = 32,
};

typedef struct {
  float gap_cut, cost_cut;  // with CHANGE_CUT
  float most_cost;          // with CHANGE_COST
} CallChange;

typedef struct {
  float duration;
  uint32_t stream;  // a thread's own stream is Model.streams.count plus the thread
} OpChange;

typedef struct {
  uint8_t *call_flags, *op_flags;
  CallChange *calls;
  OpChange *ops;
} Changes;

Changes changes_new(const Model *model);
void changes_free(Changes *changes);
void changes_add_edits(Changes *changes, const Model *model, const Edits *edits);
void changes_remove_own_time(Changes *changes, const Model *model);
