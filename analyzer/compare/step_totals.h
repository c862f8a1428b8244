#pragma once

#include "analyzer/job/job.h"

// As a report's `totals`, but for the mean step of one of its loops. Returns NULL where the trace is gone.
json_t *step_totals(const char *trace_path, const json_t *report, const json_t *loop,
                    const JobOptions *options, Error *error);
