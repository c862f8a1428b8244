// Counts the program's calls by what they launch or await, cheaply enough to go on for days.
#pragma once

#include "preload/base/call.h"

// A slot counts the calls of one API, or the launches of one kernel. Very many kernels share slots.
enum { PULSE_SLOTS = 4096, NO_SLOT = -1 };

typedef struct {
  uint64_t launches, wait_ns, allocations, allocation_ns, compiles, compile_ns;
} PulseTotals;

// For a call that has succeeded.
void pulse_count(const Call *call);
void pulse_after_fork_in_child(void);

// These counts wrap.
void pulse_read(uint32_t counts[PULSE_SLOTS]);
PulseTotals pulse_totals(void);

// One of these is 0.
uint32_t pulse_slot_function(int slot);
uint32_t pulse_slot_api(int slot);

// The calls of one slot are the beats, which are also timed.
typedef struct {
  uint64_t count;   // goes on from one slot to the next
  int64_t last_ns;  // 0 before the slot's first
} Beats;

void pulse_follow(int slot);
Beats pulse_beats(void);
