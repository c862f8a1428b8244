// Loads one process's trace into the model, runs the rules on it, and returns what they found.
#pragma once

#include <jansson.h>

#include "analyzer/trace/trace.h"

typedef struct {
  double from_s;              // counted from the process's first CUDA call
  double to_s;                // 0 for the end
  const char *range;          // only the time inside NVTX ranges of this name; NULL for all
  bool parallel;              // whether a second thread may be used
  struct Arrivals *arrivals;  // is filled in where it is not NULL
} AnalysisOptions;

// Returns the report of one process, as docs/report-json.md describes it, or NULL with `error` set.
// Different traces may be analyzed on different threads at once.
json_t *analyze_process(Trace *trace, const AnalysisOptions *options, Error *error);

// Wrong results, and the leak that a program died of, come before any lost time.
bool finding_comes_first(const json_t *finding);
