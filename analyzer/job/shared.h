// Findings that several processes share.
#pragma once

#include "analyzer/job/group.h"

// Files the findings and notes of the process with this index in `shared`, an object, by their identity.
void shared_add(json_t *shared, const json_t *process_report, size_t process);

// Sets the job's `findings`, `notes`, `recoverable_s`, `straggler` and `late_in_turn_s`, the last two by its
// `collectives`. Adds to the members' waiting time what their findings show to be waiting.
void shared_finish(json_t *shared, Group *group, json_t *report);
