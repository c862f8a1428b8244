// Captures and interns the calling thread's native and Python stack.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "store/store.h"

typedef struct StackCache StackCache;  // one for each thread

// Loads the unwinder, and returns NULL or what is wrong. It needs the loader's lock, so hold no other.
const char *stacks_load(void);

// Takes that result, and looks for a Python interpreter. What it cannot do becomes a loss.
void stacks_start(Ring *ring, const char *problem);

StackCache *stack_cache_create(void);
void stack_cache_destroy(StackCache *cache);

// Returns the id of the current stack, or 0, and writes the rows of one that is new. `hint` is any value
// that tends to go with the call site, such as the kernel's handle. It never calls malloc, so a clock read
// inside an allocator may call it. A repeated stack costs no lock and no system call.
uint32_t stack_capture(StackCache *cache, Ring *ring, uintptr_t hint);

// How many captures were not recognized, and so had to unwind.
uint32_t stack_unwind_count(const StackCache *cache);

// The id of a frame one byte past the function's entry, so that it symbolizes like a return address.
uint32_t stack_function_frame(Ring *ring, const void *function);

// Whether the code at this address belongs to the Python interpreter.
bool stack_is_interpreter_code(const void *address);
bool stack_thread_holds_gil(void);
// A cheap hash of where the thread's innermost few Python frames stand; 0 without Python frames. Call it only
// for the interpreter's own code, or where the stack that was just captured is readable.
uint64_t stack_python_position(void);
bool stack_python_is_readable(const StackCache *cache);

// After dlclose: another library may be loaded at the addresses of the one that has gone.
void stacks_notice_unloads(void);
// Changes when that has happened, and in the child of a fork.
uint32_t stacks_epoch(void);

// For pthread_atfork. The child forgets every id, since it records into a file of its own.
void stacks_before_fork(void);
void stacks_after_fork_in_parent(void);
void stacks_after_fork_in_child(void);
