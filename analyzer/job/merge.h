// Folds the reports of a job's processes into one. It keeps a few numbers for each process, and one copy
// of a finding however many processes share it.
#pragma once

#include <jansson.h>

typedef struct {
  json_t *processes;   // what `processes` holds in the report
  json_t *details;     // for each of them: its `devices`, `replay` and `gpu_bound`
  json_t *findings;    // by identity: {worst, shares: [{process, seconds, count, is_finding}]}
  json_t *gpu_work;    // by name
  json_t *losses;      // by kind
  json_t *totals;      // by table, then by name
  json_t *setup;       // by key: the set of values
  json_t *unreadable;  // messages
  double gpu_work_s;
  struct Meetings *meetings;  // the caller adds to it along with each merge_add
} Merge;

void merge_begin(Merge *merge);
// Takes what process_report returns, and may keep references into it.
void merge_add(Merge *merge, json_t *report);
void merge_add_unreadable(Merge *merge, const char *message);
// Frees the merge. Returns the job's report without its verdict, or NULL where no process was added.
json_t *merge_finish(Merge *merge);
// A report with the same keys, of no process.
json_t *merge_nothing(void);
