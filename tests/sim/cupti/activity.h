// The activity half of the simulated CUPTI.
#pragma once

#pragma GCC visibility push(default)
#include <cupti.h>
#pragma GCC visibility pop

#include "tests/sim/profiler.h"

bool activity_wanted(ActivityType type);
bool activity_spoils_first_launches(void);
void activity_add(const Activity *activity);
void drop_subscriber(void);
// Connects to the driver, or says why this CUPTI cannot be used.
CUptiResult attach_to_driver(void);
