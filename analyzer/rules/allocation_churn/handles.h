// A library's handle or plan that is made and destroyed again and again, whether or not it allocates.
#pragma once

#include "analyzer/findings/rule.h"

void find_handles_per_call(Analysis *analysis, const Model *model);
