// What stacks say about a call, and whom to blame for one that has none of the user's code.

#include "analyzer/model/build.h"
#include "analyzer/trace/foreign.h"
#include "analyzer/util/text.h"

Traits stack_traits(const Model *model, uint32_t stack) { return trace_stack_traits(model->trace, stack); }
Traits call_traits(const Model *model, uint32_t call) {
  return stack_traits(model, model->calls.items[call].stack);
}

bool stack_names(const Model *model, uint32_t stack, const char *const *words) {
  Frame frames[MAX_STACK_FRAMES];
  size_t count = trace_stack(model->trace, stack, frames, MAX_STACK_FRAMES);
  for (const Frame *frame = frames; frame < frames + count; frame++)
    for (const char *const *word = words; frame->origin == ORIGIN_USER && frame->function && *word; word++)
      if (has_word(frame->function, *word)) return true;
  return false;
}

void blame_foreign_calls(Model *model) {
  if (model->threads.count <= 2) return;
  ForeignCalls *foreign = foreign_calls_open(model->trace);
  for (Call *call = model->calls.items + 1; call < model->calls.items + model->calls.count; call++)
    call->blamed_stack = foreign_calls_blame(foreign, (uint32_t)model->threads.items[call->thread].id,
                                             call->start, call->stack);
  foreign_calls_close(foreign);
}
