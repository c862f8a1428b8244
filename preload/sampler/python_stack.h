// Reads the Python frames of another thread, which runs on meanwhile.
#pragma once

#include "preload/sampler/output.h"
#include "preload/stack/python.h"

uintptr_t python_innermost_frame(const PythonLayout *layout, uintptr_t thread);  // 0 where it has none
// A hash of the frame's code and instruction.
uint64_t python_frame_position(const PythonLayout *layout, uintptr_t frame);

// Returns the id of the stack of the PyThreadState at this address, or 0. `root` is the caller's memory of
// where that stack ended last time.
uint32_t python_stack_of(const Output *output, const Interpreter *python, uintptr_t thread, uintptr_t *root);
