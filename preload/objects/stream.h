// Gives each lifetime of a stream, and each event, its id.
#pragma once

#include "preload/base/thread.h"
#include "preload/objects/context.h"
#include "preload/objects/handle_map.h"

extern HandleIds event_ids;

// Returns the stream's id and its context, or 0 and NULL. The handle is not the null stream.
uint32_t stream_identify(Thread *thread, CUstream handle, Context **context);

// Ends the handle's lifetime: its next use is a new stream.
void stream_forget(CUstream handle);

// Ends the thread's own default streams.
void streams_end_with(const Thread *thread);

// Writes a row of `streams` and returns its id.
uint32_t stream_record(Ring *ring, uint32_t context_id, CUdevice device, const char *kind, int priority,
                       CUstream handle);
