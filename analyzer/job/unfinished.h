// What a process was doing when it died, or is doing now.
#pragma once

#include <jansson.h>

#include "analyzer/trace/trace.h"

// Sets the keys `unfinished` and `queued` of an item of `processes`.
void describe_unfinished(Trace *trace, json_t *process);

bool process_ended_badly(const json_t *process);
