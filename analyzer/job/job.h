// Reports on a whole trace: one process, or a folder of them that is read as one job.
#pragma once

#include <jansson.h>

#include "analyzer/analysis/analysis.h"

typedef struct {
  TraceOptions trace;
  AnalysisOptions analysis;
  int64_t most_launches;  // as in PieceRequest
  bool totals;            // also the keys `totals` and `setup`, which cost one more pass over the calls
  const char *cell;       // the name of the notebook cell that the selected part is; NULL for none
} JobOptions;

// Returns what docs/report-json.md describes. Files that cannot be read are listed in it; where none can,
// returns NULL with `error` set.
json_t *job_report(const char *trace_path, const JobOptions *options, Error *error);

// As job_report, but a run that left no file gets an empty report that says why.
json_t *job_report_or_nothing(const char *trace_path, const JobOptions *options, Error *error);

// Opens the trace of an item of the report's `processes` again.
Trace *process_open(const char *trace_path, const json_t *process, const JobOptions *options, Error *error);
