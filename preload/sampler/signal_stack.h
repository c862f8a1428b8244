// Room for the timer's handler. A thread may be near the end of its stack, or on a coroutine's tiny one, so
// one that has no signal stack is lent one, which the program does not see. All act on the calling thread.
#pragma once

#include <signal.h>
#include <stdbool.h>

// False where the thread has a stack of its own that is too small, or none could be made.
bool signal_stack_provide(void);
void signal_stack_withdraw(void);

// For the hook on sigaltstack: whether there would still be room after that request, and the call itself.
bool signal_stack_keeps_room(const stack_t *wanted);
int signal_stack_change(int (*change)(const stack_t *, stack_t *), const stack_t *wanted, stack_t *previous);
