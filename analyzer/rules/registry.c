#include "analyzer/rules/rule.h"

// The most specific cause comes first, and owns the time that it claims.
#define EACH_RULE(X)

#define DECLARE(name) extern const Rule name##_rule;
#define ADDRESS(name) &name##_rule,

EACH_RULE(DECLARE)
const Rule *const RULES[] = {EACH_RULE(ADDRESS) NULL};
