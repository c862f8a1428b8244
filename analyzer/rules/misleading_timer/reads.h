// The clock reads that may belong to a timer of the user's: no library's, no polling loop's, no log's.
#pragma once

#include "analyzer/model/model.h"

// Where one thread reads the clock, with the whole chain of callers.
typedef struct {
  uint32_t stack;
  size_t count;
  size_t first;  // its first read
  bool ignored;
} Place;

typedef struct {
  int64_t time;
  uint32_t thread, place;
  bool follows_loss;  // a read just before it may be missing from the trace
  uint32_t stack;
} Read;

typedef struct {
  ARRAY(Place) places;
  ARRAY(Read) reads;  // by thread, then time
} Reads;

Reads reads_load(const Model *model);
void reads_free(Reads *reads);

typedef struct {
  Frame start, stop;
} TimerLines;

// Finds the user's function that both reads were made from, past helpers such as now() or timeit. Returns
// false where there is none, or the stop stands above the start.
bool timer_lines(const Model *model, uint32_t start_stack, uint32_t stop_stack, TimerLines *lines);
// Whether the first read stands above the second in the source, where their callers part.
bool stands_above(const Model *model, uint32_t first_stack, uint32_t second_stack);

// Whether one line of the user's makes both reads, for two callers.
bool read_by_one_helper(const Model *model, uint32_t start_stack, uint32_t stop_stack);
