// A seccomp filter may answer a system call by killing the process, as systemd's do. So where there is a
// filter, the unusual calls that cuwhy can do without are first tried in a child.
#pragma once

#include <stdbool.h>

enum { CLOSE_RANGE_CALL = 436, CLOSE_RANGE_UNSHARES = 2 };  // Linux 5.9, and absent from older headers

typedef enum { RISK_CLOSE_RANGE, RISK_UNSHARE, RISK_PEEKING, RISK_TIMERS, RISK_COUNT } Risk;

// Tries the calling thread's filter, which the threads that it starts inherit. One thread at a time.
void sandbox_probe(void);

// Whether the process survives those calls. They may still fail.
bool sandbox_spares(Risk risk);

// The program is about to add a filter, which nothing has tried.
void sandbox_distrust(void);
