#include "analyzer/model/edits.h"

static void add(Edits *edits, EditKind kind, uint32_t target, int64_t ns) {
  if (target) ARRAY_PUSH(*edits, (Edit){.kind = kind, .target = target, .ns = (float)later(0, ns)});
}

void edit_call_cost(Edits *edits, uint32_t call, int64_t ns) { add(edits, EDIT_CALL_COST, call, ns); }
void edit_shorten_call(Edits *edits, uint32_t call, int64_t ns) { add(edits, EDIT_SHORTEN_CALL, call, ns); }
void edit_shorten_gap(Edits *edits, uint32_t call, int64_t ns) { add(edits, EDIT_SHORTEN_GAP, call, ns); }
void edit_no_wait(Edits *edits, uint32_t call) { add(edits, EDIT_NO_WAIT, call, 0); }
void edit_defer_wait(Edits *edits, uint32_t call) { add(edits, EDIT_DEFER_WAIT, call, 0); }
void edit_wait_for_own(Edits *edits, uint32_t call) { add(edits, EDIT_WAIT_FOR_OWN, call, 0); }
void edit_no_callback_wake(Edits *edits, uint32_t call) { add(edits, EDIT_NO_CALLBACK_WAKE, call, 0); }
void edit_into_graph(Edits *edits, uint32_t call) { add(edits, EDIT_INTO_GRAPH, call, 0); }
void edit_op_duration(Edits *edits, uint32_t op, int64_t ns) { add(edits, EDIT_OP_DURATION, op, ns); }
void edit_op_prompt(Edits *edits, uint32_t op) { add(edits, EDIT_OP_PROMPT, op, 0); }
void edit_own_stream(Edits *edits, uint32_t op) { add(edits, EDIT_OWN_STREAM, op, 0); }
void edit_offload_callback(Edits *edits, uint32_t op) { add(edits, EDIT_OFFLOAD_CALLBACK, op, 0); }
void edit_no_callback_queue(Edits *edits, uint32_t op) { add(edits, EDIT_NO_CALLBACK_QUEUE, op, 0); }

void edit_remove_call(Edits *edits, uint32_t call) {
  edit_call_cost(edits, call, 0);
  edit_no_wait(edits, call);
}

void edit_move_to_stream(Edits *edits, uint32_t op, uint32_t stream) {
  if (op) ARRAY_PUSH(*edits, (Edit){.kind = EDIT_MOVE_TO_STREAM, .target = op, .stream = stream});
}
