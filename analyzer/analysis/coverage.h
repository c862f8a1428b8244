// What the trace lacks, and which checks that rules out.
#pragma once

#include "analyzer/findings/state.h"

// The report's `losses`.
json_t *trace_losses(const Model *model);

// Why a rule with these needs cannot run, or NULL where it can.
const char *unmet_need(const Model *model, const json_t *losses, unsigned needs);

// Lists what no rule can see, where the program has the memory that it concerns.
void list_blind_spots(const Model *model, json_t *not_checked);

bool lost_calls(const json_t *losses);
