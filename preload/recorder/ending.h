// cuwhy needs some time when a process ends, in which the program's other threads run on. This keeps them
// from changing how it ends.
#pragma once

#include <stdbool.h>

// Has the last GPU times saved before a call that ends or replaces the process. `left_by` is NULL for exit,
// and `status` negative where the call has none. Safe in a signal handler, and after vfork.
void ending_prepare(const char *left_by, int status);

// Around a wait of cuwhy's: a thread that tries to leave meanwhile is held up as long. The first returns
// false where a thread already leads.
bool ending_take_lead(void);
void ending_release_lead(void);

// Around the completion of the trace, when the program's state has been destroyed. Untraced, its threads
// would be gone by then, so one that faults or leaves is held instead.
void ending_begin_overtime(void);
void ending_end_overtime(void);

// Holds the calling thread during that time.
void ending_hold_in_overtime(void);
