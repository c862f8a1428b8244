// What the matched collectives cost, and who was late for them.
#pragma once

#include "analyzer/job/group.h"
#include "analyzer/job/meetings.h"

// Returns the report's `collectives`: null where none is matched in all ranks.
json_t *collectives_describe(const Meetings *meetings, const Group *group);
