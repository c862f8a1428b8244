// The folder of a run, apart from reading its traces.
#pragma once

#include "analyzer/trace/trace.h"

// A run that recorded nothing leaves this file in its folder, with one line that says why.
#define NOTHING_RECORDED_NOTE "nothing-recorded.txt"

// Whether the folder is that of such a run.
bool trace_nothing_recorded(const char *directory, Error *reason);

// As trace_files_list for a folder, but one that is empty or unreadable just has no files.
TraceFiles trace_files_in(const char *directory);
size_t trace_files_count(const char *directory);
