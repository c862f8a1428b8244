// Stream capture, and where each graph node came from.
#pragma once

#include "preload/base/call.h"
#include "preload/objects/context.h"

extern atomic_int open_captures;

// While this is false, no stream needs to be asked whether it is capturing.
static inline bool captures_are_open(void) {
  return atomic_load_explicit(&open_captures, memory_order_relaxed) > 0;
}

bool stream_is_capturing(CUstream stream);
CUgraph capture_graph(CUstream stream);  // into which it captures, or NULL

// For the capture on the call's stream. Whoever begins one raises open_captures first; its end lowers that.
// A capture that ends without the call's graph set has been abandoned.
void capture_note_begin(Call *call);
void capture_note_end(const Call *call);

// False for a stream that has only joined a capture.
bool stream_began_capture(const Call *call);
void captures_end_with(Context *context);

// Gives the node that a captured call has just added the call's stack.
void capture_note_node(const Call *call);

void node_set_stack(CUgraphNode node, uint32_t stack_id);
uint32_t node_stack(CUgraphNode node);  // 0 where unknown
