// Sentences on what a reader must know before the findings: a crash, an error, a hang, a straggler, a loss.
#pragma once

#include <jansson.h>

// Returns the report's `alerts`. What many processes have in common is said once.
json_t *report_alerts(const json_t *report);
