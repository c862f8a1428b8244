// Plays the run again, changed by edits, and computes how long it takes. Linear in the size of the run.
#pragma once

#include "analyzer/model/edits.h"

// The usual delays before an op starts: after its call returns, and after the op that it follows.
#define LAUNCH_DELAY (3 * MICROSECOND)
#define FOLLOW_DELAY MICROSECOND

typedef struct Replay Replay;

typedef enum {
  REPLAY_AS_RECORDED,
  REPLAY_EXPLAINED,  // without the long delays of ops that no dependency explains
  REPLAY_UNTRACED,   // without the cost of tracing
} ReplayMode;

Replay *replay_new(const Model *model);
void replay_free(Replay *replay);

// Applies all the lists of edits together, and returns the run's length.
int64_t replay_run(Replay *replay, ReplayMode mode, const Edits *lists, size_t list_count);

// Of the whole run at index 0, and of each main loop at its own.
typedef struct {
  int64_t of[MOST_MAIN_LOOPS + 1];
} Lengths;

Lengths replay_lengths(Replay *replay, ReplayMode mode, const Edits *lists, size_t list_count);
