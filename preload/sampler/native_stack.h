// Walks another thread's native stack. libunwind is of no use here: it reads the tables of a library that may
// be unloaded meanwhile, and takes the loader's lock.
#pragma once

#include "preload/sampler/output.h"
#include "preload/sampler/stack_timer.h"

// Both return the stack's id, or 0.
uint32_t native_stack_of_snapshot(const Output *output, const Snapshot *snapshot);
uint32_t native_stack_of_blocked(const Output *output, Registers registers);
