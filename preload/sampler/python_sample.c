#include "preload/sampler/python_sample.h"

#include "preload/sampler/peek.h"
#include "preload/sampler/python_offsets.h"
#include "preload/sampler/python_stack.h"
#include "preload/sampler/shortfall.h"

typedef struct {
  Interpreter python;
  const PythonOffsets *offsets;
  uintptr_t thread;
  uintptr_t interpreter;
} View;

// The state that the thread showed may have been freed, and given to another thread.
static bool find_thread(const Watch *watch, View *view) {
  view->thread = watch->python_state;
  if (!view->thread || !python_describe(&view->python)) return false;
  view->offsets = python_offsets_for(view->python.layout);
  if (!view->offsets || peek_word(view->thread + view->offsets->pthread) != watch->pthread) return false;
  view->interpreter = peek_word(view->thread + THREAD_INTERPRETER);
  return true;
}

// An interpreter that shuts down clears what this looks for, so one match counts for good.
static bool offsets_fit(const View *view) {
  static const PythonOffsets *proven;
  if (proven == view->offsets) return true;
  uintptr_t collecting = view->interpreter + view->offsets->collecting;
  uintptr_t garbage = peek_word(collecting + GARBAGE_FROM_COLLECTING);
  uintptr_t running = view->python.runtime + view->offsets->running_thread;
  if ((uint32_t)peek_int(collecting) > 1 ||
      peek_word(garbage + view->python.layout->header_bytes + OBJECT_TYPE) != view->python.list_type ||
      (view->offsets->running_thread && !peek_word(running + INTERPRETER_FROM_RUNNING_THREAD)))
    return false;
  proven = view->offsets;
  return true;
}

// Whether it holds the GIL, or in a free-threaded build may touch objects.
static bool is_attached(const View *view) {
  const PythonOffsets *offsets = view->offsets;
  if (offsets->running_thread)
    return peek_word(view->python.runtime + offsets->running_thread) == view->thread;
  int32_t status = peek_int(view->thread + offsets->status);
  return offsets->minor_version == 12 ? status & STATUS_ACTIVE : status == STATUS_ATTACHED;
}

// A free-threaded collector stops the other threads, which then wait as for a lock.
static bool is_stopped(const View *view, uintptr_t wait) {
  return view->python.layout->free_threaded && wait == PYTHON_LOCK_WAIT &&
         peek_int(view->thread + view->offsets->status) == STATUS_SUSPENDED;
}

static uint32_t holder_stack(const Output *output, const View *view, uintptr_t condition, uintptr_t *root) {
  uintptr_t holder = peek_word(condition + GIL_HOLDER_FROM_CONDITION);
  if (holder == view->thread || peek_word(holder + THREAD_INTERPRETER) != view->interpreter) return 0;
  return python_stack_of(output, &view->python, holder, root);
}

void python_sample(const Output *output, const Watch *watch, PythonRoots *roots, Sample *sample) {
  uintptr_t wait = watch->wait;
  bool awaits_gil = wait >= FIRST_GIL_WAIT;
  if (awaits_gil) *sample = (Sample){.state = STATE_WAITING, .activity = ACTIVITY_GIL};
  View view;
  if (!find_thread(watch, &view)) return;
  sample->stack_id = python_stack_of(output, &view.python, view.thread, &roots->own);
  if (awaits_gil) sample->holder_stack_id = holder_stack(output, &view, wait, &roots->holder);
  if (!offsets_fit(&view)) {
    if (sample->stack_id) shortfall_note(SHORT_UNKNOWN_COLLECTOR);
  } else if (peek_int(view.interpreter + view.offsets->collecting) == 1 &&
             (awaits_gil || is_attached(&view) || is_stopped(&view, wait))) {
    sample->activity = ACTIVITY_GC;
  }
}
