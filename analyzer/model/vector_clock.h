// A position for each stream, as an immutable tree. Clocks share the branches in which they agree, so a long
// chain of streams costs a few nodes for each.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct Clock Clock;  // NULL is the empty one

// The levels of a tree that holds so many streams. All functions take it.
unsigned clock_height(size_t streams);

Clock *clock_retain(Clock *clock);
void clock_release(Clock *clock, unsigned height);

uint32_t clock_position(const Clock *clock, unsigned height, uint32_t stream);
// Both replace *into by a clock with the greater of each position.
void clock_merge(Clock **into, Clock *other, unsigned height);
void clock_raise(Clock **into, unsigned height, uint32_t stream, uint32_t position);

// Raises seen[stream] to each position. What has been seen no longer matters, and merges leave it out.
void clock_mark_seen(Clock *clock, unsigned height, uint32_t *seen);
