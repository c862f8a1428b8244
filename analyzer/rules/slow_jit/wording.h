#pragma once

#include "analyzer/rules/rule.h"
#include "analyzer/rules/slow_jit/builds.h"

const char *jit_cause_name(JitCause cause);
// Sets the summary, the fix and the evidence of a finding about `count` builds like this one.
void jit_describe(Finding *finding, const Model *model, const Build *example, size_t count, int64_t ns);
