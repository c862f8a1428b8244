// Chooses the steps that --keep spares, for later ones to be compared with: the quickest of the loop that has
// run longest.
#pragma once

#include "preload/recorder/history.h"

void usual_follow(const Pace *pace, int64_t time_ns);  // at each tick

// Whether the present steps would serve better than those that are kept.
bool usual_is_outdone(const Pace *pace);
void usual_take_present(const Pace *pace);
