// Ops overlap only while they fit on their device. Its multiprocessors are one resource, and so is each
// direction of copying. Time is cut into slots, and an op that finds too little room in one runs on.
#pragma once

#include "analyzer/model/model.h"

typedef struct Capacity Capacity;

// Lowers the shares of ops that did overlap: their recorded durations already include the sharing.
void capacity_calibrate(Model *model);

// NULL where no two streams use one resource.
Capacity *capacity_new(const Model *model);
void capacity_free(Capacity *capacity);
void capacity_clear(Capacity *capacity);

// Takes room for the op, and returns when it ends.
int64_t capacity_run(Capacity *capacity, const Op *op, int64_t start, int64_t duration);
