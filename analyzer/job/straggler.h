// The rank that the others wait for.
#pragma once

#include "analyzer/job/group.h"

// The median of `values`, which has one for each member, over the workers other than `member`.
double others_median(const Group *group, const double *values, size_t member);

// False where no rank has clearly more work of its own than the others, or is late clearly more often.
// `collectives` is the report's, and may be NULL.
bool straggler_find(const Group *group, const json_t *collectives, size_t *member);

// How long late ranks hold the job up in collectives; 0 where that is no more than usual.
double lateness_of_all(const Group *group, const json_t *collectives);

// Returns the report's `straggler`. `finding` may be NULL; it costs this rank `excess_s` more than the
// others.
json_t *straggler_describe(const Group *group, const json_t *collectives, size_t member,
                           const json_t *finding, double excess_s);
