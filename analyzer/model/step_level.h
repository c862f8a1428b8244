// Of loops that nest, which one's turns are the program's steps.
#pragma once

#include "analyzer/model/cycles.h"

// Whether the steps are the turns of the loops inside this one: where it runs a few epochs of them, or is no
// loop at all, but an extra of every so many steps.
bool steps_lie_further_in(const Course *course, const Cycle *cycle);
