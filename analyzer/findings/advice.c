#include "analyzer/findings/advice.h"

#include "analyzer/findings/state.h"

Traits finding_traits(const Finding *finding) {
  TraitCache cache = {.model = finding->analysis->model};
  Traits traits = stack_traits(&cache, finding_stack(finding));
  trait_cache_free(&cache);
  return traits;
}

void finding_advise(Finding *finding, Advice advice) {
  finding_fix(finding, "%s", advice_for(advice, finding_traits(finding).toolkit));
}
