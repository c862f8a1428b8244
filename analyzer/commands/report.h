#pragma once

#include <stdio.h>

#include "analyzer/commands/command.h"
#include "analyzer/job/job.h"

// What `cuwhy run` prints when the program has ended: the report, and where the trace is.
bool print_verdict(const char *trace_path, const TraceOptions *options, FILE *out, Error *error);

#define FROM_AND_TO_OPTIONS                                                                     \
  {"from", 0, "SECONDS", "leave out the time before this, counted from the first CUDA call"}, { \
    "to", 0, "SECONDS", "leave out the time after this"                                         \
  }

// The options of every verb that analyzes a trace.
#define JOB_OPTIONS \
  FROM_AND_TO_OPTIONS, {"range", 0, "NAME", "look only inside the NVTX ranges of this name"}, OWN_OPTION

bool arguments_from_and_to(const Arguments *arguments, AnalysisOptions *scope, Error *error);
bool arguments_job_options(const Arguments *arguments, JobOptions *options, Error *error);

void print_json(const json_t *json, FILE *out);
