#pragma once

#include "analyzer/job/job.h"

// The analysis of one file, with `process` for who it was and how it ended, and on request `totals` and
// `setup`. NULL on failure, with an error that names the file.
json_t *process_report(const char *file, const JobOptions *options, Error *error);
