// What /proc says about a thread of this process. Only the sampler's thread may use it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "processor.h"

typedef enum { TASK_STAT, TASK_SCHEDSTAT, TASK_SYSCALL, TASK_FILE_COUNT } TaskFile;

typedef struct {
  int32_t tid;
  int descriptors[TASK_FILE_COUNT];
} TaskFiles;

// Gives the calling thread a table of descriptors of its own, and notes what cannot be read.
void task_files_prepare(void);

void task_files_open(TaskFiles *files, int32_t tid);
void task_files_close(TaskFiles *files);

// These return false where it is not known.
bool task_wants_core(TaskFiles *files, bool *wants_core);
bool task_blocked_at(TaskFiles *files, Registers *registers);

// The thread's total wait for a core, or -1.
int64_t task_queued_ns(TaskFiles *files);
