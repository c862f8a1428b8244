// Time that is taken from a thread wherever it happens to be: by the garbage collector, or by a busy machine.
#pragma once

#include "analyzer/findings/rule.h"

void find_interruptions(Analysis *analysis, const Model *model);
