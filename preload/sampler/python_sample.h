// What a Python thread is doing: its stack, the garbage collector, and the GIL.
#pragma once

#include "preload/sampler/collection.h"
#include "preload/sampler/output.h"
#include "preload/sampler/timeline.h"
#include "preload/sampler/watch.h"

// It starts zeroed.
typedef struct {
  struct {
    uintptr_t root;  // where its stack ended last time
    Suspect suspect;
  } own, holder;
} PythonHistory;

// Completes a sample that has its state. Returns whether the thread has Python frames.
bool python_sample(const Output *output, const Watch *watch, PythonHistory *history, Sample *sample);
