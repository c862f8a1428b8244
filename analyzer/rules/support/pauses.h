// The pauses of a recording, in which the program's launches, syncs and clock reads went unseen.
#pragma once

#include "analyzer/model/model.h"

// The moments at which recording began or went on after a pause, in order. The caller frees the items.
typedef ARRAY(int64_t) Resumptions;

Resumptions resumptions_load(const Model *model);
// How many came up to `time`. Where that differs for two moments, a pause lies between them.
size_t resumptions_until(const Resumptions *resumptions, int64_t time);
