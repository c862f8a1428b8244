// GPU times from a pair of CUDA events around each piece of work.
#pragma once

#include "preload/base/call.h"
#include "preload/objects/context.h"

void events_before_work(Call *call);
void events_after_work(Call *call);

// Writes the times of the work that has finished. Returns whether there was any work to look at.
bool events_collect(Ring *ring);
// Returns whether all work finished in time.
bool events_drain(Ring *ring, int64_t patience_ns);

// Records the work that has still not finished as lost.
void events_abandon(Ring *ring);

// Collects the context's times and destroys its events. Its work goes untimed until it is reopened.
void events_close_context(Ring *ring, Context *context, int64_t patience_ns);
void events_reopen_context(Context *context);
