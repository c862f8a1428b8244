#include "analyzer/job/meetings.h"

#include <math.h>
#include <string.h>

#include "analyzer/util/fields.h"

// The job's number for each of the process's places. The caller frees it.
static uint32_t *share_places(Meetings *meetings, json_t *places) {
  if (!meetings->places) {
    meetings->places = json_pack("[n]");
    meetings->place_indexes = json_object();
  }
  uint32_t *shared = allocate(json_array_size(places) + 1, sizeof *shared);
  FOR_EACH_ITEM(place, places) {
    if (json_is_null(place)) continue;
    char *key = json_dumps(place, JSON_COMPACT);
    if (!field(meetings->place_indexes, key)) {
      field_add_int(meetings->place_indexes, key, (long long)json_array_size(meetings->places));
      json_array_append(meetings->places, place);
    }
    shared[place_index] = (uint32_t)field_int(meetings->place_indexes, key);
    free(key);
  }
  return shared;
}

static Approach with_places(Approach approach, const uint32_t *places) {
  approach.gpu.place = places[approach.gpu.place];
  for (size_t i = 0; i < COUNT_OF(approach.host); i++)
    approach.host[i].place = places[approach.host[i].place];
  return approach;
}

static Visit visit_of(const Arrival *arrival, const uint32_t *places) {
  return (Visit){arrival->operation, places[arrival->place], arrival->seconds, arrival->began};
}

static void join(Meeting *meeting, const Arrival *arrival, uint32_t process, const uint32_t *places) {
  meeting->timed &= arrival->timed;
  meeting->recurs |= arrival->recurs;
  meeting->sum_s += arrival->seconds;
  meeting->exposed_sum_s += arrival->exposed_s;
  if (arrival->seconds < meeting->shortest_s) {
    meeting->shortest_s = arrival->seconds;
    meeting->last_exposed_s = arrival->exposed_s;
    meeting->last = process;
    meeting->of_last = with_places(arrival->approach, places);
  }
  if (arrival->seconds > meeting->longest_s) {
    meeting->longest_s = arrival->seconds;
    meeting->of_first = with_places(arrival->approach, places);
  }
}

// Reservoir sampling, with a hash for chance so that a report is always the same.
static void sample(Meeting *meeting, size_t number, size_t taker, float seconds) {
  uint64_t hash = (number << 32 | taker) * UINT64_C(0x9e3779b97f4a7c15);
  hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
  size_t slot = taker < SAMPLED_RANKS ? taker : (hash >> 32) % (taker + 1);
  if (slot < SAMPLED_RANKS) meeting->some_s[slot] = seconds;
}

// Ranks may call one collective from different lines, but then neither uses the other's line.
static void mark_shift(Meetings *meetings, const Arrival *list, const uint32_t *places, size_t agreed) {
  enum { FIRSTS = 1, OWN = 2, BOTH = FIRSTS | OWN };
  uint8_t *users = allocate(json_array_size(meetings->places), 1);
  Meeting *matched = meetings->matched.items;
  for (size_t i = 0; i < agreed; i++) {
    users[matched[i].place] |= FIRSTS;
    users[places[list[i].place]] |= OWN;
  }
  users[0] = 0;
  for (size_t i = 0; i < agreed; i++) {
    uint32_t firsts = matched[i].place, own = places[list[i].place];
    matched[i].shifted |= firsts != own && users[firsts] == BOTH && users[own] == BOTH;
  }
  free(users);
}

// The ranks' pieces begin at different collectives, so only those in all of them are matched. Returns how
// many of the process's own come before these.
static size_t align(Meetings *meetings, const Arrivals *arrivals) {
  if (arrivals->earlier > meetings->earlier && meetings->matched.count) {
    size_t unseen = arrivals->earlier - meetings->earlier;
    if (unseen > meetings->matched.count) unseen = meetings->matched.count;
    meetings->earlier += unseen;
    meetings->matched.count -= unseen;
    memmove(meetings->matched.items, meetings->matched.items + unseen,
            meetings->matched.count * sizeof(Meeting));
  }
  if (arrivals->earlier + arrivals->list.count < meetings->earlier) {
    meetings->earlier = arrivals->earlier + arrivals->list.count;
    meetings->matched.count = 0;
    meetings->parting = (Parting){0};
  }
  return meetings->earlier > arrivals->earlier ? meetings->earlier - arrivals->earlier : 0;
}

static void match(Meetings *meetings, const Arrivals *arrivals, const uint32_t *places) {
  uint32_t process = (uint32_t)meetings->processes.count;
  const Arrival *list = arrivals->list.items;
  if (!meetings->takers++) {
    meetings->first_taker = process;
    meetings->steps = arrivals->steps;
    meetings->earlier = arrivals->earlier;
    for (size_t i = 0; i < arrivals->list.count; i++)
      ARRAY_PUSH(meetings->matched, (Meeting){.operation = list[i].operation,
                                              .place = places[list[i].place],
                                              .step = list[i].step,
                                              .timed = true,
                                              .shortest_s = INFINITY});
  }
  size_t skipped = align(meetings, arrivals), count = arrivals->list.count - skipped;
  size_t agreed = 0, most = meetings->matched.count;
  for (; agreed < most && agreed < count; agreed++) {
    Meeting *meeting = &meetings->matched.items[agreed];
    if (meeting->operation != list[skipped + agreed].operation) break;
    join(meeting, &list[skipped + agreed], process, places);
    sample(meeting, agreed, meetings->takers - 1, list[skipped + agreed].seconds);
  }
  mark_shift(meetings, list + skipped, places, agreed);
  if (agreed == most) return;
  const Meeting *next = &meetings->matched.items[agreed];
  meetings->matched.count = agreed;
  meetings->parting =
      agreed == count
          ? (Parting){0}
          : (Parting){{meetings->first_taker, process},
                      {{next->operation, next->place, 0, false}, visit_of(&list[skipped + agreed], places)}};
}

static bool may_leave_early(const char *operation) {
  return !strcmp(operation, "Broadcast") || !strcmp(operation, "Reduce");
}

void meetings_add(Meetings *meetings, const Arrivals *arrivals) {
  uint32_t *places = share_places(meetings, arrivals->places);
  Attendance attendance = {.launched = arrivals->earlier + arrivals->list.count,
                           .last_place = places[arrivals->last_place],
                           .once_s = arrivals->once_s,
                           .quiet_s = arrivals->quiet_s,
                           .has_holes = arrivals->has_holes};
  // A stream holds no more, so any before these have only lost their times.
  size_t first = arrivals->finished, count = arrivals->list.count;
  if (count - first > QUEUE_DEPTH) first = count - QUEUE_DEPTH;
  attendance.met =
      arrivals->earlier + first - (first && may_leave_early(arrivals->list.items[first - 1].operation));
  for (size_t i = first; i < count; i++)
    ARRAY_PUSH(attendance.open, visit_of(&arrivals->list.items[i], places));
  if (attendance.launched) match(meetings, arrivals, places);
  ARRAY_PUSH(meetings->processes, attendance);
  free(places);
}

void meetings_free(Meetings *meetings) {
  for (size_t i = 0; i < meetings->processes.count; i++) free(meetings->processes.items[i].open.items);
  free(meetings->processes.items);
  free(meetings->matched.items);
  json_decref(meetings->places);
  json_decref(meetings->place_indexes);
}

json_t *meetings_location(const Meetings *meetings, uint32_t place) {
  return place ? json_array_get(meetings->places, place) : NULL;
}
