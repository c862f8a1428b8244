#pragma once

#include "analyzer/analysis/arrivals.h"
#include "analyzer/job/job.h"

// The analysis of one file, with `process` for who it was and how it ended, and on request `totals` and
// `setup`. NULL on failure, with an error that names the file. `out_of_scope` is set where the file is
// sound, but has nothing in the part of the run that the options select.
// `arrivals` may be NULL, and is filled in only for a process with a rank.
json_t *process_report(const char *file, const JobOptions *options, Arrivals *arrivals, bool *out_of_scope,
                       Error *error);
