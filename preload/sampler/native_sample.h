// The native stacks of a thread's samples. Snapshots come at the kernel's tick, which is rarer than samples,
// so a running thread is given one that was taken equally far into a run from the same place.
#pragma once

#include "preload/sampler/output.h"
#include "preload/sampler/task_files.h"
#include "preload/sampler/timeline.h"
#include "preload/sampler/watch.h"

enum { REMEMBERED_SPOTS = 512 };

typedef struct {
  uint64_t spot;  // a hash of where a run began, and how far it had come
  uint32_t stack_id, uses;
} Remembered;

// It starts zeroed.
typedef struct {
  Remembered spots[REMEMBERED_SPOTS];
  Remembered latest;
  int64_t latest_ns;   // when that was taken
  int64_t blocked_ns;  // when the thread was last seen waiting
  int readings_to_arm;
} NativeHistory;

// Completes a sample that has its state, and has no stack yet. Call it for samples inside calls too.
void native_sample(const Output *output, Watch *watch, TaskFiles *files, NativeHistory *history,
                   Sample *sample);
