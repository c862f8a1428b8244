#include "analyzer/model/shared_memory.h"

#include "analyzer/model/operands.h"
#include "analyzer/model/search.h"
#include "analyzer/software/signature.h"

enum { NEIGHBOURS = 24, SAMPLED_NODES = 8 };

typedef struct {
  uint32_t op;
  uint64_t address, bytes;
  bool only_reads;
} Touch;

typedef struct {
  ARRAY(Touch) touches;
  const Model *model;
  uint32_t op;  // that is being read
  size_t nodes_left;
} Touches;

static void add_touch(Touches *all, uint64_t address, uint64_t bytes, bool only_reads) {
  if (address) ARRAY_PUSH(all->touches, (Touch){all->op, address, bytes ? bytes : 1, only_reads});
}

static void add_arguments(Touches *all, const KernelArguments *arguments) {
  Signature signature = signature_parse(model_function(all->model, arguments->function)->name);
  for (size_t i = 0; i < arguments->word_count; i++) {
    uint64_t word = arguments->words[i];
    size_t parameter = word >> ARGUMENT_INDEX_SHIFT;
    bool is_const =
        parameter < signature.count && signature.parameters[parameter].kind == PARAMETER_CONST_POINTER;
    if (!(word & ARGUMENT_SCALAR)) add_touch(all, word & ARGUMENT_VALUE_MASK, 1, is_const);
  }
}

static bool add_node(void *context, const GraphNode *node) {
  Touches *all = context;
  add_arguments(all, &node->arguments);
  return --all->nodes_left;
}

static void add_op(Touches *all, const Model *model, uint32_t op) {
  const Call *call = &model->calls.items[model->ops.items[op].call];
  all->op = op;
  all->model = model;
  all->nodes_left = SAMPLED_NODES;
  if (call->kind == KIND_LAUNCH) {
    KernelArguments arguments;
    call_arguments(model, model->ops.items[op].call, &arguments);
    add_arguments(all, &arguments);
  } else if (call->kind == KIND_GRAPH_LAUNCH) {
    graph_visit_nodes(model, call->detail, add_node, all);
  } else {
    const CallExtra *extra = call_extra(model, call);
    add_touch(all, extra->address, extra->bytes, false);
    add_touch(all, extra->source, extra->bytes, true);
  }
}

typedef struct {
  uint32_t call;
  bool by_thread;
  uint32_t one_side, except_stream;  // 0 for any op, and for no exception
} Question;

static bool is_asked_about(const Model *model, const Question *question, uint32_t a, uint32_t b) {
  const Call *left = &model->calls.items[model->ops.items[a].call],
             *right = &model->calls.items[model->ops.items[b].call];
  if (question->by_thread) return left->thread != right->thread;
  return left->stream != right->stream && right->stream != question->except_stream &&
         (!question->one_side || a == question->one_side);
}

static bool share_memory(const Model *model, Question question) {
  size_t middle;
  FIRST_NOT(middle, model->ops.count, model->ops.items[at].call < question.call);
  Touches all = {0};
  for (size_t op = middle > NEIGHBOURS ? middle - NEIGHBOURS : 1;
       op < model->ops.count && op < middle + NEIGHBOURS; op++)
    if (op_is_work(&model->ops.items[op])) add_op(&all, model, (uint32_t)op);
  bool shared = false;
  for (size_t i = 0; i < all.touches.count && !shared; i++) {
    const Touch *a = &all.touches.items[i];
    for (size_t j = 0; j < all.touches.count && !shared; j++) {
      const Touch *b = &all.touches.items[j];
      shared = (b->address - a->address < a->bytes || a->address - b->address < b->bytes) &&
               !(a->only_reads && b->only_reads) && is_asked_about(model, &question, a->op, b->op);
    }
  }
  free(all.touches.items);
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
