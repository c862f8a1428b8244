// Room for the timer's handler. A thread may be near the end of its stack, or on a coroutine's tiny one, so
// one that has no signal stack is lent one, which the program does not see. All act on the calling thread.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

// False where none could be made, or the thread has one of its own. That may be too small, or long freed.
bool signal_stack_provide(void);
void signal_stack_withdraw(void);
bool signal_stack_holds(uintptr_t address);

// For the hook on sigaltstack.
int signal_stack_change(int (*change)(const stack_t *, stack_t *), const stack_t *wanted, stack_t *previous);
