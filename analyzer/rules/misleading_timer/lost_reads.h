// Places are paired by the order in which they first appear and by their counts. A loop's step whose first
// read is missing from the trace would upset both.
#pragma once

#include "analyzer/model/clock_reads.h"
#include "analyzer/rules/misleading_timer/reads.h"

// Takes out what is left of such steps. The places' counts must be up to date, and are not afterwards.
void drop_partial_steps(const Model *model, const ClockReads *recorded, Reads *reads);
