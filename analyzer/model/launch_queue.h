// A stream's queue of launches, which blocks the next launch when it is full.
#pragma once

#include "analyzer/model/model.h"

typedef struct {
  Indexes work;       // all the stream's ops that are the GPU's own work
  size_t known_done;  // how much of it a call has waited for
  double usual_cost;  // of a launch that did not block
} LaunchQueue;

// Makes the call, whose op is not yet in `work`, wait for the op that leaves room for it. `drained` is when a
// sync last found the whole context idle.
void queue_link(LaunchQueue *queue, const Model *model, Call *call, int64_t drained);

// A call has waited for this op. Without GPU times, that is all that is known to have left the queue.
void queue_note_done(LaunchQueue *queue, uint32_t op);
