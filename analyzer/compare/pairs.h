// Pairs what two runs have in common, although source lines and folders may have moved.
#pragma once

#include <jansson.h>
#include <stdbool.h>

// 0 for two that are not the same thing; more, the more they have in common.
typedef double (*Likeness)(const json_t *before, const json_t *after);

// Returns objects of {before, after}, the most alike first, and then those in which one is null.
json_t *pair_most_alike(json_t *before, json_t *after, Likeness likeness);

// These take anything with a `location`.
bool in_same_function(const json_t *a, const json_t *b);
double line_nearness(const json_t *a, const json_t *b);  // above 0, and at most a half

double finding_likeness(const json_t *before, const json_t *after);
