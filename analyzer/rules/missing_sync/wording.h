// What the rule says of what it found.
#pragma once

#include "analyzer/findings/rule.h"
#include "analyzer/rules/missing_sync/race.h"

Finding *race_describe(Analysis *analysis, const Model *model, const Race *race);
