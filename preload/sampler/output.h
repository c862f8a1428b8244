// Where the sampler's thread writes.
#pragma once

#include "preload/stack/rows.h"

typedef struct {
  Rows *rows;
  Ring *ring;
} Output;
