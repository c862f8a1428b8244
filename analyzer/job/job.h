// Reports on a whole trace: one process, or a folder of them that is read as one job.
#pragma once

#include <jansson.h>

#include "analyzer/analysis/analysis.h"

typedef struct {
  TraceOptions trace;
  AnalysisOptions analysis;
  bool totals;  // also the keys `totals` and `setup`, which cost one more pass over the calls
} JobOptions;

// Returns what docs/report-json.md describes. Files that cannot be read are listed in it; where none can,
// returns NULL with `error` set.
json_t *job_report(const char *trace_path, const JobOptions *options, Error *error);

// Whether the report's `status` says that the trace holds nothing to judge.
bool report_is_empty(const json_t *report);
