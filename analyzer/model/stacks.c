// What stacks say about a call, and whom to blame for one that has none of the user's code.
#include <string.h>

#include "analyzer/model/build.h"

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

static bool is_users(const Model *model, Map *cache, uint32_t stack) {
  enum { UNKNOWN, USERS, FOREIGN };
  int64_t *known = map_slot(cache, stack);
  if (*known == UNKNOWN) *known = stack && !trace_stack_is_foreign(model->trace, stack) ? USERS : FOREIGN;
  return *known == USERS;
}

static int by_start(const void *a, const void *b) {
  return COMPARE(((const Wait *)a)->start, ((const Wait *)b)->start);
}

// Work on a library's thread belongs to the user's line that waits for it, else to the line at which the
// user's thread was last seen.
void blame_foreign_calls(Model *model) {
  if (model->threads.count <= 2) return;
  Map cache = {0};
  ARRAY(Wait) waits = {0};
  for (size_t i = 0; i < model->waits.count; i++) {
    const Wait *wait = &model->waits.items[i];
    if (wait->kind != WAIT_GIL && is_users(model, &cache, wait->stack)) ARRAY_PUSH(waits, *wait);
  }
  ARRAY_SORT(waits, by_start);
  Indexes open = {0};  // waits that have begun, the latest last
  uint32_t next_wait = 0, last_seen = 0;
  const Call *dispatcher = NULL;
  for (Call *call = model->calls.items + 1; call < model->calls.items + model->calls.count; call++) {
    if (is_users(model, &cache, call->stack)) {
      dispatcher = call;
      last_seen = call->stack;
      continue;
    }
    for (; next_wait < waits.count && waits.items[next_wait].start <= call->start; next_wait++) {
      const Wait *wait = &waits.items[next_wait];
      if (wait->kind == WAIT_THREAD) ARRAY_PUSH(open, next_wait);
      if (dispatcher && wait->thread == dispatcher->thread && wait->start > dispatcher->start)
        last_seen = wait->stack;
    }
    while (open.count && waits.items[open.items[open.count - 1]].end < call->start) open.count--;
    if (!call->stack || (dispatcher && dispatcher->thread == call->thread)) continue;
    if (open.count)
      call->blamed_stack = waits.items[open.items[open.count - 1]].stack;
    else if (dispatcher)
      call->blamed_stack = last_seen;
  }
  free(open.items);
  free(waits.items);
  map_free(&cache);
}
