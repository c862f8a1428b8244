// The syncs that come with temporary memory, as Thrust's do. A free and such a sync hide each other's wait,
// so removing either alone gains nothing.
#pragma once

#include "analyzer/findings/rule.h"
#include "analyzer/model/model.h"

// Adds those between two calls to the finding's fix, where that gains much. Returns how many it added.
size_t churn_drop_syncs(Finding *finding, const Model *model, uint32_t first, uint32_t last);
