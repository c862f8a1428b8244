// An overview of one process's threads and streams whose size does not grow with the number of calls.
#pragma once

#include "analyzer/analysis/analysis.h"

// Returns {start_s, end_s, names, lanes: [{name, style, bars}]}. A bar is [start, length, name, count, busy]:
// `count` things, of which the longest is names[name], that were busy for `busy` percent of its length. Its
// times are microseconds.
json_t *timeline_overview(Trace *trace, const AnalysisOptions *scope);
// The same for all that goes on between two moments, whenever it began or was launched.
json_t *timeline_between(Trace *trace, double from_s, double to_s);
