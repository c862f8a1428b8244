// Finds every loop in a course, with the loops inside it.
//
// Calls that follow each other under one line of a function are a visit to that line. A function whose lines
// are visited again and again holds a loop, and a line with a single visit may hold one further in.
#pragma once

#include "analyzer/model/course.h"

typedef struct Cycle Cycle;
typedef ARRAY(Cycle) Cycles;

struct Cycle {
  Stretches runs;
  Indexes starts;   // the position at which each turn begins, in order
  unsigned depth;   // of its function, in the paths
  uint32_t anchor;  // the place that each turn visits once
  Load load;
  uint32_t size;  // in calls
  Cycles inner;
};

Cycles cycles_find(const Course *course);
void cycles_free(Cycles *cycles);
Stretches cycle_turns(const Cycle *cycle);
