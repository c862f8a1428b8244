#include "analyzer/model/touches.h"

#include "analyzer/model/operands.h"
#include "analyzer/software/signature.h"

enum { SAMPLED_NODES = 8 };

typedef struct {
  Touches *touches;
  const Model *model;
  uint32_t call;
  size_t first, nodes_left;
} Reader;

static void add(Reader *reader, uint64_t address, uint64_t bytes, unsigned kind) {
  if (address)
    ARRAY_PUSH(*reader->touches, (Touch){address, bytes ? bytes : 1, reader->call,
                                         (uint8_t)(reader->touches->count - reader->first), (uint8_t)kind});
}

static unsigned kind_by_signature(const KernelFunction *function, const Signature *signature,
                                  size_t parameter) {
  ParameterKind kind = parameter < signature->count ? signature->parameters[parameter].kind : 0;
  if (kind == PARAMETER_CONST_POINTER) return TOUCH_READS;
  return kind == PARAMETER_POINTER && !(function->sign.flags & KERNEL_LIBRARY) ? TOUCH_READS | TOUCH_WRITES
                                                                               : TOUCH_UNKNOWN;
}

static void apply_convention(Touches *touches, size_t first, Convention convention) {
  Touch *all = touches->items + first;
  size_t count = touches->count - first;
  if (convention >= CONVENTION_OPERANDS_AT_END && count > 2) {
    all[0].address = all[count - 2].address;
    all[1].address = all[count - 1].address;
    touches->count = first + (count = 2);
  }
  for (size_t i = 0; i < count && convention != CONVENTION_OPERANDS_AT_END; i++)
    all[i].kind = i == (convention == CONVENTION_OUTPUT_FIRST ? 0 : count - 1) ? TOUCH_WRITES : TOUCH_READS;
}

static void add_arguments(Reader *reader, const KernelArguments *arguments) {
  const KernelFunction *function = model_function(reader->model, arguments->function);
  Signature signature = signature_parse(function->name);
  size_t first = reader->touches->count;
  for (size_t i = 0; i < arguments->word_count; i++) {
    uint64_t word = arguments->words[i];
    size_t parameter = word >> ARGUMENT_INDEX_SHIFT;
    if (!(word & ARGUMENT_SCALAR) && kernel_uses_parameter(function, parameter))
      add(reader, word & ARGUMENT_VALUE_MASK, 1, kind_by_signature(function, &signature, parameter));
  }
  if (function->sign.convention && reader->touches->count > first)
    apply_convention(reader->touches, first, function->sign.convention);
}

static bool add_node(void *context, const GraphNode *node) {
  Reader *reader = context;
  add_arguments(reader, &node->arguments);
  return --reader->nodes_left;
}

void touches_add(Touches *touches, const Model *model, uint32_t index) {
  const Call *call = &model->calls.items[index];
  Reader reader = {touches, model, index, touches->count, SAMPLED_NODES};
  if (call->kind == KIND_LAUNCH) {
    KernelArguments arguments;
    call_arguments(model, index, &arguments);
    add_arguments(&reader, &arguments);
  } else if (call->kind == KIND_GRAPH_LAUNCH) {
    graph_visit_nodes(model, call->detail, add_node, &reader);
  } else {
    const CallExtra *extra = call_extra(model, call);
    add(&reader, extra->address, extra->bytes, TOUCH_WRITES);
    add(&reader, extra->source, extra->bytes, TOUCH_READS);
  }
}
