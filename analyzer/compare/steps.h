// Makes runs of different lengths comparable, by the time of one step.
#pragma once

#include <jansson.h>
#include <stdbool.h>

typedef struct {
  const json_t *before, *after;  // reports
  json_t *loops;                 // {before, after} for each loop whose steps compare, the longest first
} Runs;

Runs runs_compare(const json_t *before, const json_t *after);
void runs_free(Runs *runs);

// These leave out start-up, waiting for input and tracing, which vary whatever the code does.
double steady_seconds(const json_t *report);
double steady_step_seconds(const json_t *loop);
// What the first run would have taken with as many steps as the second.
double expected_seconds(const Runs *runs);
double later_seconds(const Runs *runs);  // what the second run took, to set beside that

// The first release knew no loops, and named some findings otherwise.
static inline bool predates_loops(const json_t *report) { return !json_object_get(report, "loop"); }

// The item of `loops` that a finding of both runs, or of one, lies in; NULL for none.
json_t *loop_of_findings(const Runs *runs, const json_t *before, const json_t *after);

// What a finding costs in both runs, each with as many steps as the second has.
typedef struct {
  double before, after;
  const json_t *loop;  // as loop_of_findings
} Costs;

Costs finding_costs(const Runs *runs, const json_t *before, const json_t *after);
