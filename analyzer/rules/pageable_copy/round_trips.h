// Buffers that come back to the host only to go up again unchanged, in step after step.
#pragma once

#include "analyzer/findings/rule.h"

void find_round_trips(Analysis *analysis, const Model *model);
