#include "analyzer/model/shared_memory.h"

#include "analyzer/model/search.h"
#include "analyzer/model/touches.h"

enum { NEIGHBOURS = 24 };

typedef struct {
  uint32_t call;
  bool by_thread;
  uint32_t one_side, except_stream;  // 0 for any op, and for no exception
} Question;

static bool is_asked_about(const Model *model, const Question *question, uint32_t a, uint32_t b) {
  const Call *left = &model->calls.items[a], *right = &model->calls.items[b];
  if (question->by_thread) return left->thread != right->thread;
  return left->stream != right->stream && right->stream != question->except_stream &&
         (!question->one_side || left->op == question->one_side);
}

static bool share_memory(const Model *model, Question question) {
  size_t middle;
  FIRST_NOT(middle, model->ops.count, model->ops.items[at].call < question.call);
  Touches all = {0};
  for (size_t op = middle > NEIGHBOURS ? middle - NEIGHBOURS : 1;
       op < model->ops.count && op < middle + NEIGHBOURS; op++)
    if (op_is_work(&model->ops.items[op])) touches_add(&all, model, model->ops.items[op].call);
  bool shared = false;
  for (size_t i = 0; i < all.count && !shared; i++) {
    const Touch *a = &all.items[i];
    for (size_t j = 0; j < all.count && !shared; j++) {
      const Touch *b = &all.items[j];
      shared = (b->address - a->address < a->bytes || a->address - b->address < b->bytes) &&
               !(a->kind == TOUCH_READS && b->kind == TOUCH_READS) &&
               is_asked_about(model, &question, a->call, b->call);
    }
  }
  free(all.items);
  return shared;
}

bool streams_share_memory(const Model *model, uint32_t call) {
  return share_memory(model, (Question){.call = call});
}

bool threads_share_memory(const Model *model, uint32_t call) {
  return share_memory(model, (Question){.call = call, .by_thread = true});
}

bool op_shares_memory(const Model *model, uint32_t op, uint32_t except_stream) {
  return share_memory(
      model, (Question){.call = model->ops.items[op].call, .one_side = op, .except_stream = except_stream});
}
