// One piece of code that runs many times a step: for each sample, class or parameter.
#pragma once

#include "analyzer/findings/rule.h"

void find_item_loops(Analysis *analysis, const Model *model);
