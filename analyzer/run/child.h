// Runs a program as a child that neither it nor its caller can tell from the program run directly.
#pragma once

#include <sys/types.h>

#include "analyzer/util/error.h"

// `command` must point into main's argv. From here on this process holds only stderr, and receives
// signals only in child_wait.
bool child_start(char *const *command, pid_t *child, Error *error);

// Passes signals on to the child until it ends, and returns its wait status.
int child_wait(pid_t child);

// Runs `work` in a process of its own, so that no failure in it changes this one's exit status.
// Returns its wait status.
int child_run_apart(void (*work)(void *context), void *context);
// Within that work, lets Ctrl-C and its like end it.
void child_allow_interruption(void);

// Returns the exit status of a child that exited, and dies by the signal of one that did not.
int child_end_likewise(int wait_status);
