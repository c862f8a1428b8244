#include "preload/sampler/native_sample.h"

#include "preload/sampler/native_stack.h"

enum {
  MAX_USES = 40,        // of one snapshot: four ticks of the slowest kernel
  ARMED_READINGS = 50,  // after one that found the thread computing, so that short gaps get their share
};

static void remember(const Output *output, NativeHistory *history, const Snapshot *snapshot) {
  __auto_type gap = &history->gaps[snapshot->call_stack_id % REMEMBERED_GAPS];
  gap->call_stack_id = snapshot->call_stack_id;
  gap->stack_id = native_stack_of_snapshot(output, snapshot);
  gap->uses = 0;
}

static uint32_t recall(NativeHistory *history, uint32_t call_stack_id) {
  __auto_type gap = &history->gaps[call_stack_id % REMEMBERED_GAPS];
  if (gap->call_stack_id != call_stack_id || gap->uses == MAX_USES) return 0;
  gap->uses++;
  return gap->stack_id;
}

void native_sample(const Output *output, Watch *watch, TaskFiles *files, NativeHistory *history,
                   Sample *sample) {
  uint32_t call_stack_id = __atomic_load_n(&watch->call->stack_id, __ATOMIC_RELAXED);
  Registers registers;
  if (sample->state == STATE_WAITING && task_blocked_at(files, &registers))
    sample->stack_id = native_stack_of_blocked(output, registers);
  const Snapshot *snapshot = stack_timer_take(&watch->timer);
  if (snapshot) remember(output, history, snapshot);
  if (sample->state == STATE_RUNNING) {
    sample->stack_id = recall(history, call_stack_id);
    history->readings_to_arm = ARMED_READINGS;
  }
  if (!history->readings_to_arm) return;
  history->readings_to_arm--;
  stack_timer_arm(&watch->timer);
}
