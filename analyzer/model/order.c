#include "analyzer/model/order.h"

enum { UNSEEN, OPEN, PLACED };

// Only the callback thread's queue can make something depend on a later call. So the order is that of the
// calls, except where a depth-first search pulls a dependency forward.
typedef struct {
  const Model *model;
  uint8_t *states;
  Indexes stack;
} Search;

static void need(Search *search, uint32_t step) {
  if (step >> 1 && search->states[step] == UNSEEN) ARRAY_PUSH(search->stack, step);
}

static void need_call(Search *search, uint32_t call) { need(search, call << 1); }

static void need_op(Search *search, uint32_t op) {
  uint32_t call = search->model->ops.items[op].call;
  const Call *owner = &search->model->calls.items[call];
  need(search, owner->op == op && owner->awaited == op ? call << 1 : op << 1 | STEP_OP);
}

static void need_earlier_ops(Search *search, uint32_t index) {
  const Model *model = search->model;
  need_op(search, model->ops.items[index].previous);
  size_t count;
  const Edge *edges = op_edges(model, index, &count);
  for (size_t i = 0; i < count; i++) need_op(search, edges[i].from);
  const int64_t *ahead =
      model->ops.items[index].kind == OP_CALLBACK ? map_find(&model->queued_behind, index) : NULL;
  if (ahead) need_op(search, (uint32_t)*ahead);
}

static void need_dependencies(Search *search, uint32_t step) {
  const Model *model = search->model;
  uint32_t index = step >> 1;
  if (step & STEP_OP) {
    if (model->ops.items[index].kind != OP_JOIN) need_call(search, model->ops.items[index].call);
    need_earlier_ops(search, index);
    return;
  }
  const Call *call = &model->calls.items[index];
  need_call(search, call->previous);
  if (call_waits_for_own_op(call))
    need_earlier_ops(search, call->op);
  else if (call->marks & MARK_WAITS)
    need_op(search, call->awaited);
  size_t count;
  const Wake *wakes = call_wakes(model, index, &count);
  for (size_t i = 0; i < count; i++) {
    need_call(search, wakes[i].by_call);
    need_op(search, wakes[i].by_op);
  }
}

static void place_needed(Search *search, Indexes *order) {
  while (search->stack.count) {
    uint32_t step = search->stack.items[search->stack.count - 1];
    if (search->states[step] == UNSEEN) {
      search->states[step] = OPEN;
      need_dependencies(search, step);
      continue;
    }
    search->stack.count--;
    if (search->states[step] == OPEN) ARRAY_PUSH(*order, step);
    search->states[step] = PLACED;
  }
}

Indexes model_order(const Model *model) {
  Search search = {
      .model = model,
      .states = allocate((size_t)later((int64_t)model->calls.count, (int64_t)model->ops.count), 2)};
  Indexes order = {0};
  for (uint32_t call = 1; call < model->calls.count; call++) {
    need_op(&search, model->calls.items[call].op);
    need_call(&search, call);
    place_needed(&search, &order);
  }
  free(search.states);
  free(search.stack.items);
  return order;
}
