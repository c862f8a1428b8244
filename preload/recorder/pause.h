// What becomes of a call that began in a pause: it is held for the state that it leaves, or dropped.
#pragma once

#include "preload/base/call.h"

void pause_begin(void);

// `record` is the call's own, or one that it implies.
void pause_take_call(const Call *call, const CallRecord *record);
