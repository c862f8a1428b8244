// One line on stderr that shows how far long work has come. It appears only on a terminal, and only
// once the work has taken half a second. Any thread may call these, many thousand times a second.
#pragma once

#include <stdint.h>

// `total` is 0 where it is unknown.
void progress_update(const char *activity, uint64_t done, uint64_t total);
// Clears the line. Call it before printing anything else.
void progress_end(void);
// Shows no progress from now on.
void progress_disable(void);
