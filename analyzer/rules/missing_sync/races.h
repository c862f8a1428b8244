// Finds pairs of operations that use the same memory with nothing to order them.
#pragma once

#include "analyzer/model/model.h"
#include "analyzer/rules/missing_sync/race.h"

Races races_find(const Model *model);

bool has_two_working_streams(const Model *model);
