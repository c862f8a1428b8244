// Which parts of a step a CUDA graph could capture, and what keeps it from the others.
#pragma once

#include "analyzer/findings/sites.h"

typedef enum {
  OBSTACLE_NONE,
  OBSTACLE_WAIT,
  OBSTACLE_ALLOCATION,
  OBSTACLE_SHAPES,
  OBSTACLE_LIBRARY_LOOP
} ObstacleKind;

typedef struct {
  ObstacleKind kind;
  uint32_t call;  // an example
} Obstacle;

// A user captures whole lines, or has a model's forward or backward pass compiled. Those are the parts.
typedef struct {
  Sites parts;
  Map part_by_stack;

} Capture;

Capture capture_study(const Model *model);
void capture_free(Capture *capture);

Obstacle capture_obstacle(Capture *capture, uint32_t launch);
