// Compares the reports of two runs, whose source lines may have moved.
#pragma once

#include <jansson.h>

// Returns what docs/ci.md describes. The tables and the set-up need reports with totals.
json_t *diff_reports(const json_t *before, const json_t *after);

// A run's time without start-up, waiting for input and tracing, which vary whatever the code does.
double steady_seconds(const json_t *report);
