// What stacks say about a call, and whom to blame for one that has none of the user's code.

#include "analyzer/model/build.h"
#include "analyzer/trace/foreign.h"

Traits stack_traits(const Model *model, uint32_t stack) { return trace_resolve(model->trace, stack)->traits; }
Traits call_traits(const Model *model, uint32_t call) {
  return stack_traits(model, model->calls.items[call].stack);
}

void blame_foreign_calls(Model *model) {
  if (model->threads.count <= 2) return;
  ForeignCalls *foreign = foreign_calls_open(model->trace);
  for (Call *call = model->calls.items + 1; call < model->calls.items + model->calls.count; call++)
    call->blamed_stack = foreign_calls_blame(foreign, (uint32_t)model->threads.items[call->thread].id,
                                             call->start, call->stack);
  foreign_calls_close(foreign);
}

bool call_is_delegated(const Model *model, uint32_t index) {
  const Call *call = &model->calls.items[index];
  return call->stack != call->blamed_stack || (call_traits(model, index).flags & TRAIT_WORKER);
}
