#include "analyzer/job/hang.h"

#include <math.h>
#include <signal.h>

#include "analyzer/job/unfinished.h"
#include "analyzer/job/words.h"
#include "analyzer/util/fields.h"

enum { MOST_SENTENCES = 4, MOST_UNTRACED = 100 };
// Ranks also wait while one of them saves or evaluates, and a job can be stopped just then. It is killed
// mostly after a request to stop has failed.
static const double PATIENCE_IF_STOPPED_S = 60, PATIENCE_IF_KILLED_S = 10;

typedef enum {
  TOGETHER,   // all ranks have launched the collective at which the job stands
  PARTED,     // some have not, or have launched another operation
  IN_GROUPS,  // ranks got past such a difference, so their numbers cannot be compared
} Course;

typedef struct {
  Course course;
  size_t at;  // the collectives before it
} Standstill;

static size_t first_open(const Attendance *rank) { return rank->launched - rank->open.count; }

// GPU times that were still in a buffer die with a process, so the count of launches is the better witness:
// the job stands where the ranks' sequences part, unless the rank that launched fewer waits for its own.
static Standstill standstill(const Meetings *meetings, const Group *group) {
  size_t agreed = meetings->earlier + meetings->matched.count, met = 0, most = 0;
  bool held_back = false;
  for (size_t i = 0; i < group->count; i++) {
    const Attendance *rank = &meetings->processes.items[i];
    if (group->members[i].helper) continue;
    if (!rank->launched) agreed = 0;
    if (rank->launched > most) most = rank->launched;
    if (rank->met > met) met = rank->met;
    held_back |= rank->launched == meetings->earlier + meetings->matched.count && rank->open.count &&
                 field_count(group->members[i].process, "unfinished");
  }
  if (met > agreed) return (Standstill){IN_GROUPS, 0};
  return most > agreed && !held_back ? (Standstill){PARTED, agreed} : (Standstill){TOGETHER, met};
}

// Without GPU times, only a call that has not returned shows that a rank waits.
static bool can_be_stuck(const json_t *process) {
  return (field_is(process, "ending", "running") || process_ended_badly(process)) &&
         (field(process, "gpu_busy_s") || field_count(process, "unfinished"));
}

// Ranks of which the same can be said share a row. Takes `facts`.
static json_t *add_rank(json_t *rows, json_t *facts, const json_t *process) {
  char *key = json_dumps(facts, JSON_COMPACT);
  json_t *row = field_object(rows, key);
  free(key);
  if (!field(row, "ranks")) {
    json_object_update(row, facts);
    json_object_update_new(row, json_pack("{s:[],s:[]}", "ranks", "processes"));
  }
  json_decref(facts);
  json_array_append(field(row, "ranks"), field(process, "rank"));
  json_array_append(field(row, "processes"), field(process, "name"));
  return row;
}

static json_t *whereabouts(const json_t *process, json_t *last_seen) {
  const json_t *call = json_array_get(field(process, "unfinished"), 0);
  json_t *location = field(call, "location");
  const char *state = field_is(process, "ending", "running") ? "running"
                      : process_ended_badly(process)         ? "died"
                                                             : "exited";
  return json_pack("{s:s,s:O?,s:O?}", "state", state, "call", field(call, "call"), "location",
                   location ? location : last_seen);
}

static json_t *parting_json(const Meetings *meetings, const Group *group) {
  const Parting *parting = &meetings->parting;
  if (!parting->visits[0].operation) return json_null();
  json_t *sides = json_array();
  for (size_t i = 0; i < COUNT_OF(parting->visits); i++)
    json_array_append_new(sides, json_pack("{s:O?,s:s,s:O?}", "rank",
                                           field(group->members[parting->processes[i]].process, "rank"),
                                           "operation", parting->visits[i].operation, "location",
                                           meetings_location(meetings, parting->visits[i].place)));
  return json_pack("{s:I,s:o}", "number", (json_int_t)(meetings->earlier + meetings->matched.count) + 1,
                   "sides", sides);
}

static bool can_tell(const Meetings *meetings, const Group *group) {
  if (!group->ranks || meetings->processes.count != group->count) return false;
  for (size_t i = 0; i < group->count; i++) {
    const Attendance *process = &meetings->processes.items[i];
    if (group->members[i].helper ? process->launched > 0 : process->has_holes) return false;
  }
  return true;
}

static bool is_absent(const Meetings *meetings, const Group *group, Standstill job, size_t member) {
  return job.course == PARTED && !group->members[member].helper &&
         meetings->processes.items[member].launched <= job.at;
}

static bool ended_alike(const json_t *a, const json_t *b) {
  return field_is(a, "ending", field_text(b, "ending")) && field_int(a, "signal") == field_int(b, "signal");
}

static bool agreed_in_a_loop(const Meetings *meetings) {
  for (size_t i = 0; i < meetings->matched.count; i++)
    if (meetings->matched.items[i].recurs) return true;
  return false;
}

// A collective behind work without times may only be queued, and counts as a wait only where the ranks'
// launches show that it cannot end. A rank that is absent from it has to have been so for as long.
static double longest_unseen_wait(const Meetings *meetings, const Group *group, Standstill job,
                                  const json_t *waiter) {
  bool cannot_end =
      job.course == PARTED && meetings->parting.visits[0].operation && agreed_in_a_loop(meetings);
  double longest = INFINITY;
  for (size_t i = 0; i < group->count; i++) {
    if (!is_absent(meetings, group, job, i)) continue;
    cannot_end = true;
    if (meetings->processes.items[i].launched && ended_alike(group->members[i].process, waiter))
      longest = fmin(longest, meetings->processes.items[i].quiet_s);
  }
  return cannot_end ? longest : 0;
}

static double patience(const json_t *process) {
  long long signal = field_int(process, "signal");
  if (signal == SIGINT || signal == SIGTERM || signal == SIGHUP) return PATIENCE_IF_STOPPED_S;
  return signal == SIGKILL ? PATIENCE_IF_KILLED_S : STUCK_SECONDS;
}

static json_t *untraced_ranks(const Group *group) {
  json_t *untraced = json_array();
  Map traced = {0};
  for (size_t i = 0; i < group->count; i++)
    if (!group->members[i].helper) map_slot(&traced, (uint64_t)field_int(group->members[i].process, "rank"));
  long long size = field_int(group->members[group->main].process, "world_size");
  for (long long rank = 0; rank < size && json_array_size(untraced) < MOST_UNTRACED; rank++)
    if (!map_find(&traced, (uint64_t)rank)) json_array_append_new(untraced, json_integer(rank));
  map_free(&traced);
  return untraced;
}

json_t *hang_describe(const Meetings *meetings, const Group *group) {
  if (!can_tell(meetings, group)) return json_null();
  Standstill job = standstill(meetings, group);
  size_t waiters = 0, stuck = 0;
  bool running = false, too_long = false;
  double unseen_s = 0;
  json_t *waiting = json_object(), *absent = json_object();
  for (size_t i = 0; i < group->count; i++) {
    if (group->members[i].helper) continue;
    const json_t *process = group->members[i].process;
    const Attendance *rank = &meetings->processes.items[i];
    running |= field_is(process, "ending", "running");
    if (is_absent(meetings, group, job, i))
      add_rank(absent, whereabouts(process, meetings_location(meetings, rank->last_place)), process);
    size_t at = first_open(rank) > job.at ? first_open(rank) : job.at;
    if (at >= rank->launched) continue;
    if (!waiters++) unseen_s = longest_unseen_wait(meetings, group, job, process);
    const Visit *visit = &rank->open.items[at - first_open(rank)];
    double seconds = visit->began ? visit->seconds : fmin(visit->seconds, unseen_s);
    json_t *row =
        add_rank(waiting,
                 json_pack("{s:s,s:I,s:O?}", "operation", visit->operation, "number", (json_int_t)at + 1,
                           "location", meetings_location(meetings, visit->place)),
                 process);
    json_object_set_new(row, "seconds", json_real(fmax(field_number(row, "seconds"), seconds)));
    if (seconds < STUCK_SECONDS || !can_be_stuck(process)) continue;
    stuck++;
    too_long |= seconds >= patience(process);
  }
  size_t needed = job.course == PARTED ? 1 : job.course == TOGETHER ? group->workers : waiters;
  const char *state = running ? "running" : too_long ? "stuck" : "stopped";
  json_t *hang = stuck && stuck >= needed
                     ? json_pack("{s:s,s:o,s:o,s:o,s:o,s:b}", "state", state, "waiting",
                                 object_values(waiting), "absent", object_values(absent), "parting",
                                 job.course == PARTED ? parting_json(meetings, group) : json_null(),
                                 "untraced", untraced_ranks(group), "in_groups", job.course == IN_GROUPS)
                     : json_null();
  json_decref(waiting);
  json_decref(absent);
  return hang;
}

bool hang_is_certain(const json_t *report) { return field_is(field(report, "hang"), "state", "stuck"); }

static Words who_words(const json_t *report, const json_t *row) {
  Words who = processes_words(report, field(row, "processes"));
  if (who.text[0] >= 'a') who.text[0] -= 'a' - 'A';
  return who;
}

static Words waiting_words(const json_t *report, const json_t *row) {
  return words("%s waited %s%s in %s%s, collective number %lld.", who_words(report, row).text,
               field_count(row, "ranks") > 1 ? "up to " : "",
               human_seconds(field_number(row, "seconds")).text, field_text(row, "operation"),
               at_words(field(row, "location")).text, field_int(row, "number"));
}

static Words absent_words(const json_t *report, const json_t *row) {
  bool several = field_count(row, "ranks") > 1, running = field_is(row, "state", "running");
  Words at = at_words(field(row, "location")), where = words("%s", "");
  if (field(row, "call"))
    where = words(", and %s in %s%s", running ? (several ? "are" : "is") : (several ? "were" : "was"),
                  field_text(row, "call"), at.text);
  else if (*at.text)
    where = words(", and %s last seen%s", several ? "were" : "was", at.text);
  const char *fate = field_is(row, "state", "exited") ? "exited without coming"
                     : running                        ? (several ? "have not come" : "has not come")
                     : hang_is_certain(report)        ? "never came"
                                                      : "had not come yet";
  return words("%s %s%s.", who_words(report, row).text, fate, where.text);
}

static Words side_words(const json_t *parting, size_t index) {
  const json_t *side = json_array_get(field(parting, "sides"), index);
  return words("%s%s in rank %lld", field_text(side, "operation"), at_words(field(side, "location")).text,
               field_int(side, "rank"));
}

static Words cause_of_hang(const json_t *hang) {
  const json_t *parting = field(hang, "parting");
  if (parting)
    return words(" The ranks call different collectives: number %lld is %s, and %s.",
                 field_int(parting, "number"), side_words(parting, 0).text, side_words(parting, 1).text);
  if (field_count(hang, "absent")) return words("%s", "");
  const json_t *untraced = field(hang, "untraced");
  if (json_array_size(untraced))
    return words(" Rank %lld%s no trace here, and may be what they wait for: look there first.",
                 json_integer_value(json_array_get(untraced, 0)),
                 json_array_size(untraced) > 1 ? " and others have" : " has");
  if (field_true(hang, "in_groups"))
    return words(" The ranks form several groups, so the trace does not show for whom.");
  if (field_is(hang, "state", "stopped")) return words("%s", "");
  return words(" No rank in this trace is missing from it: check their sizes and groups, and the network.");
}

static void append(json_t **text, const char *space, Words more) {
  json_t *longer = json_formatted("%s%s%s", json_string_value(*text), space, more.text);
  json_decref(*text);
  *text = longer;
}

static void append_rows(json_t **text, const json_t *report, const char *key,
                        Words (*describe)(const json_t *report, const json_t *row)) {
  FOR_EACH_ITEM(row, field(field(report, "hang"), key)) {
    if (row_index < MOST_SENTENCES) append(text, " ", describe(report, row));
    if (row_index == MOST_SENTENCES) append(text, " ", words("See --json for the other %s ranks.", key));
  }
}

json_t *hang_text(const json_t *report) {
  json_t *text = json_string(hang_is_certain(report)                               ? "Hang:"
                             : field_is(field(report, "hang"), "state", "running") ? "Possible hang:"
                                                                                   : "When it was stopped:");
  append_rows(&text, report, "waiting", waiting_words);
  append_rows(&text, report, "absent", absent_words);
  append(&text, "", cause_of_hang(field(report, "hang")));
  return text;
}
