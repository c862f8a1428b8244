// The rules, for what runs them or names them.
#pragma once

#include "analyzer/findings/rule.h"

// The most specific first. Ends with NULL.
extern const Rule *const RULES[];
