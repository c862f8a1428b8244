// The native stacks of a thread's samples. Snapshots come at the kernel's tick, which is rarer than samples,
// so a running thread is given the latest one that was taken after a call from the same place.
#pragma once

#include "preload/sampler/output.h"
#include "preload/sampler/task_files.h"
#include "preload/sampler/timeline.h"
#include "preload/sampler/watch.h"

enum { REMEMBERED_GAPS = 64 };

// It starts zeroed.
typedef struct {
  struct {
    uint32_t call_stack_id, stack_id, uses;
  } gaps[REMEMBERED_GAPS];
  int readings_to_arm;
} NativeHistory;

// Completes a sample that has its state, and has no stack yet. Call it for samples inside calls too.
void native_sample(const Output *output, Watch *watch, TaskFiles *files, NativeHistory *history,
                   Sample *sample);
