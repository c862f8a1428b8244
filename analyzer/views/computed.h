// The views of computed.sql, whose rows come from the model.
#pragma once

#include "analyzer/analysis/analysis.h"
#include "analyzer/trace/merged.h"

// They keep what began in `part`, which must outlive them. Loops are found in the whole run all the same, so
// a step has one number in every part.
ComputedViews computed_views(const AnalysisOptions *part);
