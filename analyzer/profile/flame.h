// Flame graphs of one process, whose size does not grow with its trace.
#pragma once

#include <jansson.h>

#include "analyzer/model/model.h"

// Returns {labels, steps, graphs}. A label is [text, kind, detail]. A graph is {of, part, all_frames,
// seconds, stalls, bars}: `of` is gpu, idle or host, and `part` is the longest loop or the run. `stalls` has
// the seconds of each kind of leaf in which a thread does not get on. A bar is [parent, label, nanoseconds].
// The bars count from 1, the widest first, and 0 is the whole.
json_t *flame_graphs(const Model *model);
