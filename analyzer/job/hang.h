// Ranks that are stuck in a collective, and those that they wait for.
#pragma once

#include "analyzer/job/group.h"
#include "analyzer/job/meetings.h"

json_t *hang_describe(const Meetings *meetings, const Group *group);  // the report's `hang`, or null
json_t *hang_text(const json_t *report);                              // of a report that has one

// False where the job still runs, or was stopped during a wait that a healthy job may have too.
bool hang_is_certain(const json_t *report);
