// Records how full each device is, and how much of PyTorch's pool is in use.
#pragma once

#include "preload/base/call.h"

// After a call that asked for device memory, and before call_leave.
void levels_after_allocation(const Call *call);

// What PyTorch's allocator has just reported. `thread` is NULL where nothing may be written.
void levels_note_pool(const Thread *thread, int device, uint64_t live_bytes, uint64_t pool_bytes);
