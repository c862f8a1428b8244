#pragma once

#include "analyzer/findings/rule.h"

// Of PyTorch's own batch norm. The rule's page has the measurement.
static const double CHANNELS_LAST_SPEED_UP = 2.2;

// The times of the conversions, of the kernels that have a faster twin, and of all kernels.
void channels_first_describe(Finding *finding, int64_t converting, int64_t slow, int64_t all);
void layout_copies_describe(Finding *finding, int64_t converting);
