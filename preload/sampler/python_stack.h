// Reads the Python frames of another thread, which runs on meanwhile.
#pragma once

#include "preload/sampler/output.h"
#include "preload/stack/python.h"

// Returns the id of the stack of the PyThreadState at this address, or 0. `root` is the caller's memory of
// where that stack ended last time.
uint32_t python_stack_of(const Output *output, const Interpreter *python, uintptr_t thread, uintptr_t *root);
