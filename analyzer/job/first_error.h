#pragma once

#include <jansson.h>

#include "analyzer/analysis/analysis.h"

// The first call that failed, as a process's `first_error`, or null. An error that was provoked on purpose
// counts only where no other follows.
json_t *first_error(Trace *trace, const AnalysisOptions *scope);
