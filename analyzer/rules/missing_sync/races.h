// Finds pairs of operations that use the same memory with nothing to order them.
#pragma once

#include "analyzer/rules/missing_sync/race.h"
#include "analyzer/rules/support/traits.h"

Races races_find(TraitCache *traits);
