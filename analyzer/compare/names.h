// Suppression files and baselines outlive a release, so a finding answers to its former names too.
#pragma once

#include <jansson.h>

// Each returns a new array of {rule, cause, location}.
json_t *former_names(const json_t *finding);
json_t *all_names(const json_t *finding);  // today's first
