#include "preload/objects/capture.h"

#include "preload/objects/driver.h"
#include "preload/objects/handle_map.h"

atomic_int open_captures;

static HandleMap node_stacks;
static HandleMap origins;  // the id that a stream had when a capture began on it, until that ends

void capture_note_begin(const Call *call) {
  if (call->context) call->context->open_captures++;
  atomic_uint *origin = HANDLE_VALUE(&origins, call->stream, atomic_uint);
  if (origin) *origin = call->record.stream_id;
}

void capture_note_end(const Call *call) {
  atomic_uint *origin = HANDLE_FIND(&origins, call->stream, atomic_uint);
  if (origin) *origin = 0;
  if (call->context) call->context->open_captures--;
  open_captures--;
}

bool stream_began_capture(const Call *call) {
  const atomic_uint *origin = HANDLE_FIND(&origins, call->stream, atomic_uint);
  return call_captured(call) && origin && *origin == call->record.stream_id;
}

void captures_end_with(Context *context) { open_captures -= atomic_exchange(&context->open_captures, 0); }

bool stream_is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return stream != CU_STREAM_LEGACY && DRIVER_OK(cuStreamIsCapturing, stream, &status) &&
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

void capture_note_node(const Call *call) {
  CallKind kind = call->api->kind;
  if (!kind_is_gpu_work(kind) && kind != KIND_CALLBACK && kind != KIND_ALLOC_POOL && kind != KIND_FREE_POOL)
    return;
  CUstreamCaptureStatus status;
  const CUgraphNode *newest = NULL;
  const CUgraphEdgeData *edges = NULL;
  size_t count = 0;
  // What the stream's next node would depend on is the node just added.
  bool known =
      DRIVER_OK(cuStreamGetCaptureInfo_v3, call->stream, &status, NULL, NULL, &newest, &edges, &count) ||
      DRIVER_OK(cuStreamGetCaptureInfo_v2, call->stream, &status, NULL, NULL, &newest, &count);
  if (known && count == 1) node_set_stack(newest[0], call->record.stack_id);
}

void node_set_stack(CUgraphNode node, uint32_t stack_id) {
  atomic_uint *slot = HANDLE_VALUE(&node_stacks, node, atomic_uint);
  if (slot) *slot = stack_id;
}

uint32_t node_stack(CUgraphNode node) {
  const atomic_uint *slot = HANDLE_FIND(&node_stacks, node, atomic_uint);
  return slot ? *slot : 0;
}
