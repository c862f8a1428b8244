#include "analyzer/model/changes.h"

Changes changes_new(const Model *model) {
  return (Changes){.call_flags = allocate(model->calls.count, 1),
                   .op_flags = allocate(model->ops.count, 1),
                   .calls = allocate(model->calls.count, sizeof(CallChange)),
                   .ops = allocate(model->ops.count, sizeof(OpChange))};
}

void changes_free(Changes *changes) {
  free(changes->call_flags);
  free(changes->op_flags);
  free(changes->calls);
  free(changes->ops);
}

// Cuts are bounded so that their sum, in nanoseconds, is an int64_t again.
static void cut(Changes *changes, uint32_t call, bool inside, float ns) {
  const float most = 1e18F;
  float *total = inside ? &changes->calls[call].cost_cut : &changes->calls[call].gap_cut;
  *total = *total + ns < most ? *total + ns : most;
  changes->call_flags[call] |= CHANGE_CUT;
}

static void change_call(Changes *changes, const Model *model, Edit edit) {
  uint8_t *flags = &changes->call_flags[edit.target];
  CallChange *change = &changes->calls[edit.target];
  switch (edit.kind) {
    case EDIT_CALL_COST:
      if (!(*flags & CHANGE_COST) || edit.ns < change->most_cost) change->most_cost = edit.ns;
      *flags |= CHANGE_COST;
      break;
    case EDIT_NO_WAIT:
      *flags |= CHANGE_NO_WAIT;
      break;
    case EDIT_DEFER_WAIT:
      *flags |= CHANGE_NO_WAIT | CHANGE_DEFER_WAIT;
      break;
    case EDIT_WAIT_FOR_OWN:
      *flags |= CHANGE_OWN_WORK;
      break;
    case EDIT_NO_CALLBACK_WAKE:
      *flags |= CHANGE_NO_CALLBACK_WAKE;
      break;
    case EDIT_INTO_GRAPH:
      *flags |= CHANGE_INTO_GRAPH | CHANGE_NO_WAIT;
      if (model->calls.items[edit.target].op)
        changes->op_flags[model->calls.items[edit.target].op] |= CHANGE_GRAPH_NODE | CHANGE_PROMPT;
      break;
    default:
      cut(changes, edit.target, edit.kind == EDIT_SHORTEN_CALL, edit.ns);
  }
}

static void change_op(Changes *changes, const Model *model, Edit edit) {
  uint8_t *flags = &changes->op_flags[edit.target];
  switch (edit.kind) {
    case EDIT_OP_DURATION:
      *flags |= CHANGE_DURATION;
      changes->ops[edit.target].duration = edit.ns;
      break;
    case EDIT_MOVE_TO_STREAM:
      if (edit.stream >= model->streams.count) break;
      *flags |= CHANGE_MOVED;
      changes->ops[edit.target].stream = edit.stream;
      break;
    case EDIT_OP_PROMPT:
      *flags |= CHANGE_PROMPT;
      break;
    case EDIT_OWN_STREAM:
      *flags |= CHANGE_MOVED;
      changes->ops[edit.target].stream =
          (uint32_t)model->streams.count + model->calls.items[model->ops.items[edit.target].call].thread;
      break;
    case EDIT_OFFLOAD_CALLBACK:
      *flags |= CHANGE_OFFLOADED;
      break;
    default:
      *flags |= CHANGE_NO_QUEUE;
  }
}

// What --to cuts off belongs to the next part, however early it was launched.
static bool runs_in_scope(const Model *model, const Op *op) {
  return !op->timed || (model->scope.count && op->start < model->scope.items[model->scope.count - 1].end);
}

void changes_add_edits(Changes *changes, const Model *model, const Edits *edits) {
  for (size_t i = 0; i < edits->count; i++) {
    Edit edit = edits->items[i];
    bool of_op = edit.kind >= EDIT_OP_DURATION;
    if (!call_in_scope(&model->calls.items[of_op ? model->ops.items[edit.target].call : edit.target]))
      continue;
    if (of_op && !runs_in_scope(model, &model->ops.items[edit.target])) continue;
    if (of_op)
      change_op(changes, model, edit);
    else
      change_call(changes, model, edit);
  }
}

void changes_remove_own_time(Changes *changes, const Model *model) {
  for (size_t i = 0; i < model->own_times.count; i++) {
    const OwnTime *own = &model->own_times.items[i];
    cut(changes, own->call, own->inside, (float)own->ns);
  }
}
