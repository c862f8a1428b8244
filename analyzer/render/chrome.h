// The Trace Event Format that Perfetto reads, with the categories and arguments of PyTorch's profiler so
// that tools written for its traces read these too.
#pragma once

#include "analyzer/job/job.h"

// Streams the events of the report's processes, one process at a time.
// Adds to `cut_processes` those that were too large, and of which only the end was written.
bool write_chrome_trace(const char *trace_path, const json_t *report, const JobOptions *options, FILE *out,
                        size_t *cut_processes, Error *error);
