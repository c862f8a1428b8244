#pragma once

#include "analyzer/findings/rule.h"
#include "analyzer/util/error.h"
#include "analyzer/util/words.h"

// Finds a rule as people type it: in any letter case, and with underscores for dashes. The error suggests
// the nearest name.
const Rule *rule_named(const char *name, Error *error);

typedef struct {
  const Rule *rule;
  Words cause;  // empty for all
} RuleChoice;

// The same for RULE or RULE/CAUSE.
bool rule_choice(const char *name, RuleChoice *choice, Error *error);
