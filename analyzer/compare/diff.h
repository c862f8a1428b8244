// Compares the reports of two runs, whose source lines may have moved.
#pragma once

#include <jansson.h>

// Returns what docs/ci.md describes. The tables and the set-up need reports with totals.
json_t *diff_reports(const json_t *before, const json_t *after);

// The tables of a diff, from two objects like a report's `totals`.
json_t *diff_totals(const json_t *before, const json_t *after);
