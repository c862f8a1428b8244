// A call on a library's own thread, such as PyTorch's backward pass, has no frame of the user's code. It
// belongs to the user's line that waits for it, else to the line at which the user's thread was last seen.
#pragma once

#include "analyzer/trace/trace.h"

typedef struct ForeignCalls ForeignCalls;

ForeignCalls *foreign_calls_open(Trace *trace);
void foreign_calls_close(ForeignCalls *foreign);

// Give it every call in order, with the trace's own thread id and time. Returns the stack to blame.
uint32_t foreign_calls_blame(ForeignCalls *foreign, uint32_t thread, int64_t start_ns, uint32_t stack);

// The same for one call, at the price of reading all before it.
uint32_t foreign_call_blame(Trace *trace, int64_t call_id, uint32_t stack);
