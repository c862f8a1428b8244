// The life of a thread's state: its first recorded call, a fork, and its end.
#pragma once

#include "preload/base/thread.h"

// Starts the recorder and this thread's state where needed; NULL where nothing is recorded. Call it with
// inside_cuwhy set.
Thread *thread_attach(void);

// Writes what the calling thread still holds back.
void thread_flush(Thread *thread);

void thread_before_fork(void);
void thread_after_fork_in_parent(void);
void thread_after_fork_in_child(void);
