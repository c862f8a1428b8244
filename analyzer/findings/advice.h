// Words a fix for the toolkit that the finding's line uses, at the level that its user controls.
#pragma once

#include "analyzer/findings/rule.h"
#include "analyzer/model/model.h"

Traits finding_traits(const Finding *finding);
void finding_advise(Finding *finding, Advice advice);

// What the table of known software offers to the user of a library on this stack; NULL for nothing.
const Remedy *stack_remedy(const Model *model, uint32_t stack, Situation situation);
// Makes that the fix, and returns whether there is one.
bool finding_remedy(Finding *finding, uint32_t stack, Situation situation);

// The line of an installed package under the stack's own line; NULL where there is none.
const Frame *stack_package_line(const Model *model, uint32_t stack);
Phrase package_text(const Frame *line);       // "kornia"
Phrase package_line_text(const Frame *line);  // "kornia/enhance/adjust.py:955"

// Where the finding lies in an installed package, these say so after its fix, or in its place, and return
// true.
bool finding_fix_in_package(Finding *finding);
bool finding_unfixable_in_package(Finding *finding);
// The same for a given line of a package.
void finding_unfixable_at(Finding *finding, const Frame *line);

// Makes the finding an opportunity, and says what its fix may change and what its saving rests on.
void finding_offer(Finding *finding, const char *may_change, const char *assumption);
