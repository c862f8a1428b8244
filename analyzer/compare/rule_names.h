#pragma once

#include "analyzer/findings/rule.h"
#include "analyzer/util/error.h"

// Finds a rule as people type it: in any letter case, and with underscores for dashes. The error suggests
// the nearest name.
const Rule *rule_named(const char *name, Error *error);
