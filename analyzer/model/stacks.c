// What stacks say about a call, and whom to blame for one that has none of the user's code.
#include <string.h>

#include "analyzer/model/build.h"
#include "analyzer/trace/foreign.h"
#include "analyzer/util/text.h"

static bool mentions(const char *name, const char *part) { return name && strcasestr(name, part); }

// With a NULL `part`, looks for a Python frame.
static bool has_frame(const Model *model, uint32_t stack, const char *part) {
  Frame frames[MAX_STACK_FRAMES];
  size_t count = trace_stack(model->trace, stack, frames, MAX_STACK_FRAMES);
  for (const Frame *frame = frames; frame < frames + count; frame++)
    if (part ? mentions(frame->function, part) || mentions(frame->file, part) || mentions(frame->binary, part)
             : frame->python)
      return true;
  return false;
}

bool stack_mentions(const Model *model, uint32_t stack, const char *part) {
  return has_frame(model, stack, part);
}
bool stack_is_python(const Model *model, uint32_t stack) { return has_frame(model, stack, NULL); }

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
