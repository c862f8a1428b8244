// A thread that waits for the whole device, and so for other threads' unrelated work.
#pragma once

#include "analyzer/findings/rule.h"

void find_device_wide_syncs(Analysis *analysis, const Model *model);
