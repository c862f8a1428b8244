// A file or a whole folder as one database. One file is queried where it lies. Of several, the columns
// that the queries read are copied together, one file after another.
#pragma once

#include "analyzer/trace/trace.h"

// An id of the file at position N in its folder is raised by N times this, so that ids join across
// processes as they do within one.
#define MERGED_ID_STRIDE INT64_C(1000000000000)

typedef struct Merged Merged;

// Views beyond the stored ones, whose rows are worked out for a file only where a query reads them.
typedef struct {
  const char *sql;           // creates them, and the empty tables beneath them, as temporary ones
  const char *const *names;  // of the views; ends with NULL
  bool (*fill)(Trace *trace, unsigned wanted, const void *context, Error *error);  // a bit for each name
  const void *context;
} ComputedViews;

Merged *merged_open(const char *path, const TraceOptions *options, ComputedViews computed, Error *error);
void merged_close(Merged *merged);
sqlite3 *merged_db(Merged *merged);

// Call this for each query, and then merged_load once, before running any of them.
void merged_expect(Merged *merged, const char *sql);
// Passes each file that cannot be read to `skipped`, and fails only where none can.
bool merged_load(Merged *merged, void (*skipped)(const Error *why), Error *error);
// The sum of trace_step_budget over the files that are loaded.
int64_t merged_step_budget(const Merged *merged);
