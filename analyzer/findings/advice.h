// Words a fix for the library that the finding's line uses.
#pragma once

#include "analyzer/findings/rule.h"
#include "analyzer/model/model.h"

Traits finding_traits(const Finding *finding);
void finding_advise(Finding *finding, Advice advice);
