// The sampler's side of one thread: when it is worth a reading, and what a reading holds.
#pragma once

#include "preload/sampler/output.h"
#include "preload/sampler/watch.h"

typedef struct Subject Subject;

// What the visits of one round share.
typedef struct {
  Output output;
  unsigned window;    // the value of window_changes that the round belongs to
  int64_t period_ns;  // between rounds
} Round;

// Both make and use watch->subject.
void subject_visit(Watch *watch, const Round *round);
// Writes what is held back. A later visit starts afresh.
void subject_close(Watch *watch);

// Whether it had not run for a while at the last visit.
bool subject_has_rested(const Watch *watch);
