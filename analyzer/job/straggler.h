// The rank that the others wait for.
#pragma once

#include "analyzer/job/group.h"

// The median of `values`, which has one for each member, over the workers other than `member`.
double others_median(const Group *group, const double *values, size_t member);

// False where no rank has clearly more work of its own than the others.
bool straggler_find(const Group *group, size_t *member);

// Returns the report's `straggler`. `finding` may be NULL; it costs this rank `excess_s` more than the
// others.
json_t *straggler_describe(const Group *group, size_t member, const json_t *finding, double excess_s);
