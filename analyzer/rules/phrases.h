// A phrase beside those of rule.h.
#pragma once

#include "analyzer/rules/rule.h"

Phrase work_text(const Model *model, uint32_t call);  // as op_text, but a captured call has one too
