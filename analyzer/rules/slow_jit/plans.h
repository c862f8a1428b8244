// A library that plans, tunes or compiles again for each new shape, or on each new thread.
#pragma once

#include "analyzer/findings/rule.h"
#include "analyzer/model/builds.h"

void find_replanning(Analysis *analysis, const Model *model, const Builds *builds);
