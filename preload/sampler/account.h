// Turns readings of one thread into stretches of time. A sample stands for the time that is nearest to it.
// Time without a core comes from the kernel's counter, so it is right however late the readings are.
#pragma once

#include "preload/sampler/timeline.h"
#include "time_units.h"

#define SAMPLE_PERIOD_NS NS_PER_MS

typedef struct {
  int64_t time_ns;
  int64_t cpu_ns;     // the thread's total
  int64_t queued_ns;  // its total wait for a core, without a wait that is not over; negative where unknown
  uint64_t call_id;   // its latest
  bool wants_core;    // it is not blocked
  Sample sample;
} Reading;

typedef struct {
  Timeline timeline;
  Reading last;
  int64_t moved_ns;        // when it was last found to have run
  int64_t still_ns;        // up to this time it has not run since the last reading
  int64_t unexplained_ns;  // before the last reading; it may have been the start of a wait for a core
  int64_t owed_ns;         // waiting for a core that has no stretch yet
  bool is_starved;         // it has been seen to want a core since the last reading, without running
} Account;

void account_open(Account *account, Ring *ring, uint32_t thread_id, const Reading *first);

// `period_ns` is how far apart readings are meant to be.
void account_add(Account *account, const Reading *reading, int64_t period_ns);

// The thread has not run since the last reading.
void account_still(Account *account, int64_t time_ns);

// Whether a thread that does not run needs a reading all the same, before its stretch can be written.
bool account_needs_reading(const Account *account, int64_t time_ns);

void account_close(Account *account);
