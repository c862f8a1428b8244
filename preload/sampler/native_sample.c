#include "preload/sampler/native_sample.h"

#include "preload/base/time.h"
#include "preload/sampler/native_stack.h"
#include "preload/stack/id_map.h"

enum {
  MAX_USES = 40,        // of one snapshot: four ticks of the slowest kernel
  ARMED_READINGS = 50,  // after one that found the thread computing, so that short gaps get their share
};

#define NARROWEST_SPOT_NS (64 * NS_PER_US)
#define WIDEST_SPOT_NS (512 * NS_PER_US)
// From here on, a stack that is one tick old misplaces only a small part of the run.
#define LONG_RUN_NS (16 * NS_PER_MS)

// In a loop that keeps step with the tick, all snapshots are of one spot, and say nothing about the others.
static uint64_t spot_of(Run run, int64_t time_ns) {
  int64_t offset_ns = time_ns - run.start_ns;
  int64_t width_ns = WIDEST_SPOT_NS;
  while (width_ns > NARROWEST_SPOT_NS && offset_ns < 2 * width_ns) width_ns /= 2;
  return hash_pair(run.stack_id, offset_ns - offset_ns % width_ns);
}

static void remember(const Output *output, NativeHistory *history, const Snapshot *snapshot) {
  uint64_t spot = spot_of(snapshot->run, snapshot->time_ns);
  history->latest = (Remembered){.spot = spot, .stack_id = native_stack_of_snapshot(output, snapshot)};
  history->latest_ns = snapshot->time_ns;
  history->spots[spot % REMEMBERED_SPOTS] = history->latest;
}

static uint32_t use(Remembered *remembered) {
  if (remembered->uses == MAX_USES) return 0;
  remembered->uses++;
  return remembered->stack_id;
}

static uint32_t recall(NativeHistory *history, Run run, int64_t time_ns) {
  int64_t unbroken_ns = run.start_ns > history->blocked_ns ? run.start_ns : history->blocked_ns;
  if (time_ns - unbroken_ns > LONG_RUN_NS && history->latest_ns > unbroken_ns) return use(&history->latest);
  uint64_t spot = spot_of(run, time_ns);
  Remembered *remembered = &history->spots[spot % REMEMBERED_SPOTS];
  return remembered->spot == spot ? use(remembered) : 0;
}

void native_sample(const Output *output, Watch *watch, TaskFiles *files, NativeHistory *history,
                   Sample *sample) {
  Run run = stack_timer_run(&watch->timer);
  int64_t time_ns = now_ns();
  Registers registers;
  if (sample->state == STATE_WAITING) {
    history->blocked_ns = time_ns;
    if (task_blocked_at(files, &registers)) sample->stack_id = native_stack_of_blocked(output, registers);
  }
  const Snapshot *snapshot = stack_timer_take(&watch->timer);
  if (snapshot) remember(output, history, snapshot);
  if (sample->state == STATE_RUNNING) {
    sample->stack_id = recall(history, run, time_ns);
    history->readings_to_arm = ARMED_READINGS;
  }
  if (!history->readings_to_arm) return;
  history->readings_to_arm--;
  stack_timer_arm(&watch->timer);
}
