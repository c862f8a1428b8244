// What the rule says of what it found.
#pragma once

#include "analyzer/findings/rule.h"
#include "analyzer/rules/launch_bound/capture.h"

// How the launches could be spared.
typedef struct {
  enum {
    PLAN_ALL,       // every launch is in reach of the toolkit's usual fix
    PLAN_PART,      // only those without an obstacle are
    PLAN_MODEL,     // those are a model's forward and backward pass
    PLAN_REMEDY,    // a library has an option for it
    PLAN_OBSTACLE,  // the obstacle has to go first
  } kind;
  const Remedy *remedy;
  Obstacle obstacle;  // the one that holds up most launches
} Plan;

typedef struct {
  Finding *finding;
  Plan plan;
  int64_t host, gpu;
  uint64_t counts[OP_GRAPH + 1];  // by OpKind
} Launches;

void launches_describe(const Model *model, const Launches *launches);

// In all the turns of a loop over items.
typedef struct {
  uint64_t turns, launches, readbacks;
  int64_t host, gpu;
  int64_t each_step;  // turns
  bool accumulates;   // gradients
} ItemLoop;

void item_loop_describe(Finding *finding, const ItemLoop *items);
