// The program's own reads of the clock, around its CUDA calls. They are read when asked for.
#pragma once

#include "analyzer/model/model.h"

typedef struct {
  int64_t time;
  uint32_t thread;
  uint32_t stack;    // 0 for the last of many between two calls
  bool after_skips;  // reads before it were not kept, as in a loop that polls
} ClockRead;

typedef ARRAY(ClockRead) ClockReads;

ClockReads clock_reads_load(const Model *model);

// Whether the user's own code asked for the time, itself or through a library's timer.
bool clock_read_is_users(const Model *model, uint32_t stack);

typedef struct {
  Frame all[MAX_STACK_FRAMES];
  size_t native_count;
  const Frame *frames;  // Python's if there are any, else the native ones; innermost first
  size_t count;
} Stack;

void read_stack(const Model *model, uint32_t id, Stack *stack);
