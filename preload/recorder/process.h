// Writes what describes the process: its command, its rank, a few variables and the table of APIs.
#pragma once

#include "store/store.h"

void process_keep_arguments(int count, char **arguments);
void process_describe(Ring *ring, int64_t started_ns);
void process_describe_command(Ring *ring);
void process_describe_caches(Ring *ring);  // the variables that steer compilers' caches
