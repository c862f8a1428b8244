#include "analyzer/findings/advice.h"

#include "analyzer/findings/state.h"

Traits finding_traits(const Finding *finding) {
  return stack_traits(finding->analysis->model, finding_stack(finding));
}

void finding_advise(Finding *finding, Advice advice) {
  finding_fix(finding, "%s", advice_for(advice, finding_traits(finding).toolkit));
}
