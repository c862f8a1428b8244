// One recorded call, from its hook's entry to its row: enter, start, the real call, stop, leave.
#pragma once

#include "preload/base/call.h"

// False where the call is to pass straight through, and call_leave must not follow.
bool call_enter(Call *call, Api api);
int call_passed(int result);  // after such a call; returns `result`

// Names the call's stream, before call_start. A call without one gets its context's legacy stream.
void call_on_stream(Call *call, CUstream stream);

void call_start(Call *call);
int call_stop(Call *call, int result);  // returns `result`
void call_leave(Call *call);

// After call_stop: records one of IMPLIED_APIS as the next call on this one's stream.
void call_imply(const Call *call, Api api, uint32_t object_id);

// The thread will never return to what lies below this address on its stack. If that includes a call that
// a signal interrupted, recording goes on without it.
void call_abandon_below(uintptr_t address);

// Captures the stack now, for a hook body that needs it before call_start.
uint32_t call_stack(Call *call);

// A thread whose latest call was skipped in a pause counts as blocked until it shows up again,
// and a callback may be queued for ever after.
bool calls_may_hide_waiters(void);
void calls_note_thread_is_outside(void);

uint64_t calls_entered(void);  // by all threads so far
void calls_flush_polls(Thread *thread);
void calls_record_cost(Ring *ring);
