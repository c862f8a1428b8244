// The Trace Event Format that Perfetto reads, with the categories and arguments of PyTorch's profiler so
// that tools written for its traces read these too.
#pragma once

#include "analyzer/job/job.h"

// Streams the events of the report's processes, one process at a time.
bool write_chrome_trace(const char *trace_path, const json_t *report, const JobOptions *options, FILE *out,
                        Error *error);
