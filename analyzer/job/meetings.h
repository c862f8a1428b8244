// Matches the ranks' collectives by their order and operation. It keeps one record for each collective,
// however many ranks take part, and never compares two processes' clocks.
#pragma once

#include "analyzer/analysis/arrivals.h"

// Places in this file are indexes into Meetings.places, and processes into the report's `processes`.
typedef struct {
  const char *operation;
  uint32_t place;
  float seconds;
  bool began;
} Visit;

enum { SAMPLED_RANKS = 16 };

// A collective ends for all ranks together, so the one that spends least time in it came last.
typedef struct {
  const char *operation;
  uint32_t place;
  uint32_t step;  // in the first process
  uint32_t last;  // the process
  bool timed;     // in all ranks
  bool recurs;    // in any
  bool shifted;   // from here on, some rank is at another point of the same program
  float shortest_s, longest_s, last_exposed_s;
  float some_s[SAMPLED_RANKS];  // of all ranks, or of a random choice of them
  double sum_s, exposed_sum_s;  // over the ranks
  Approach of_last, of_first;
} Meeting;

typedef struct {
  size_t launched;
  ARRAY(Visit) open;  // the last of those, which it was not seen to get through
  size_t met;         // how many of them its peers must have launched too
  uint32_t last_place;
  float quiet_s, once_s;
  bool has_holes;
} Attendance;

// Two processes that launched different operations as the first collective after the matched ones.
typedef struct {
  uint32_t processes[2];
  Visit visits[2];  // without an operation where there is no such pair
} Parting;

typedef struct Meetings {
  ARRAY(Meeting) matched;  // as far as all processes that have any agree
  size_t earlier;          // those before the matched ones, which some process's piece lacks
  ARRAY(Attendance) processes;
  size_t takers;  // processes that have any
  uint32_t first_taker;
  size_t steps;  // of that process
  Parting parting;
  json_t *places, *place_indexes;
} Meetings;

// Adds the next process. All zeroes is an empty Meetings, and an empty Arrivals.
void meetings_add(Meetings *meetings, const Arrivals *arrivals);
void meetings_free(Meetings *meetings);

json_t *meetings_location(const Meetings *meetings, uint32_t place);  // borrowed; NULL for none
