// A fix, stated as changes to the run that the replay then plays. Edits of calls outside the model's
// scope, and of index 0, have no effect.
#pragma once

#include "analyzer/model/model.h"

typedef enum {
  EDIT_CALL_COST,
  EDIT_SHORTEN_CALL,
  EDIT_SHORTEN_GAP,
  EDIT_NO_WAIT,
  EDIT_DEFER_WAIT,
  EDIT_WAIT_FOR_OWN,
  EDIT_NO_CALLBACK_WAKE,
  EDIT_INTO_GRAPH,
  EDIT_OP_DURATION,  // this kind and those below name an op
  EDIT_OP_PROMPT,
  EDIT_OWN_STREAM,
  EDIT_MOVE_TO_STREAM,
  EDIT_OFFLOAD_CALLBACK,
  EDIT_NO_CALLBACK_QUEUE,
} EditKind;

typedef struct {
  uint32_t kind;
  uint32_t target;
  union {
    float ns;  // precise enough, and a run can have ten million edits
    uint32_t stream;
  };
} Edit;

typedef ARRAY(Edit) Edits;

// The call's own cost is at most `ns`. It still waits for what it waited for.
void edit_call_cost(Edits *edits, uint32_t call, int64_t ns);
// The call's own cost is less by `ns`.
void edit_shorten_call(Edits *edits, uint32_t call, int64_t ns);
// The host time before the call is less by `ns`.
void edit_shorten_gap(Edits *edits, uint32_t call, int64_t ns);
// The call no longer waits for the GPU.
void edit_no_wait(Edits *edits, uint32_t call);
// The same, but the GPU work that its thread enqueues later still does, as after cudaStreamWaitEvent.
void edit_defer_wait(Edits *edits, uint32_t call);
// The call waits only for the work that its own thread enqueued.
void edit_wait_for_own(Edits *edits, uint32_t call);
// In the gap before the call, the thread no longer waits for a callback to wake it.
void edit_no_callback_wake(Edits *edits, uint32_t call);
// The call is not made: it costs nothing and waits for nothing.
void edit_remove_call(Edits *edits, uint32_t call);
// The call and the host time before it vanish, and its op runs as a node of a graph does.
void edit_into_graph(Edits *edits, uint32_t call);

void edit_op_duration(Edits *edits, uint32_t op, int64_t ns);
// The op starts as soon after it is ready as ops usually do: the driver's delay before it vanishes.
void edit_op_prompt(Edits *edits, uint32_t op);
// An op of the legacy default stream runs on a non-blocking stream of its thread instead, which is then
// all that the thread's syncs of the default stream wait for.
void edit_own_stream(Edits *edits, uint32_t op);
// An op of the legacy default stream runs on a blocking stream instead.
void edit_move_to_stream(Edits *edits, uint32_t op, uint32_t stream);
// The callback only hands its body to one of enough worker threads, which the run's end waits for.
void edit_offload_callback(Edits *edits, uint32_t op);
// The callback does not wait for other streams' callbacks.
void edit_no_callback_queue(Edits *edits, uint32_t op);
