// The parts of the HTML page that are read from one process's trace, and not from the report.
#pragma once

#include "analyzer/job/job.h"

// Sets the report's `timeline` and `flames`, and with a loop its `step_timeline`.
void add_page_views(const char *trace_path, json_t *report, const JobOptions *options);
