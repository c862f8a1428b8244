// What a Python thread is doing: its stack, the garbage collector, and the GIL.
#pragma once

#include "preload/sampler/output.h"
#include "preload/sampler/timeline.h"
#include "preload/sampler/watch.h"

// Where the stacks ended that were read last. It starts zeroed.
typedef struct {
  uintptr_t own, holder;
} PythonRoots;

// Completes a sample that has its state. A thread that is no Python thread leaves it without a stack.
void python_sample(const Output *output, const Watch *watch, PythonRoots *roots, Sample *sample);
