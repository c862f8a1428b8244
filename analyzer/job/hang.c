#include "analyzer/job/hang.h"

#include <math.h>

#include "analyzer/job/unfinished.h"
#include "analyzer/job/words.h"
#include "analyzer/util/fields.h"

enum { MOST_SENTENCES = 4 };

static size_t first_open(const Attendance *rank) { return rank->launched - rank->open.count; }

// GPU times that were still in a buffer die with a process, so the count of launches is the better witness:
// the job stands where the ranks' sequences part. Only where they never do is it the first without times.
static size_t standstill(const Meetings *meetings, const Group *group, bool *parted) {
  size_t agreed = meetings->earlier + meetings->matched.count, unfinished = 0, most = 0;
  for (size_t i = 0; i < group->count; i++) {
    const Attendance *rank = &meetings->processes.items[i];
    if (group->members[i].helper) continue;
    if (!rank->launched) agreed = 0;
    if (rank->launched > most) most = rank->launched;
    if (first_open(rank) > unfinished) unfinished = first_open(rank);
  }
  *parted = most > agreed;
  return *parted ? agreed : unfinished;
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

json_t *hang_describe(const Meetings *meetings, const Group *group) {
  if (!can_tell(meetings, group)) return json_null();
  bool parted;
  size_t job_at = standstill(meetings, group, &parted), stuck = 0;
  json_t *waiting = json_object(), *absent = json_object();
  for (size_t i = 0; i < group->count; i++) {
    if (group->members[i].helper) continue;
    const json_t *process = group->members[i].process;
    const Attendance *rank = &meetings->processes.items[i];
    size_t at = first_open(rank) > job_at ? first_open(rank) : job_at;
    if (at >= rank->launched) {
      add_rank(absent, whereabouts(process, meetings_location(meetings, rank->last_place)), process);
      continue;
    }
    const Visit *visit = &rank->open.items[at - first_open(rank)];
    json_t *row =
        add_rank(waiting,
                 json_pack("{s:s,s:I,s:O?}", "operation", visit->operation, "number", (json_int_t)at + 1,
                           "location", meetings_location(meetings, visit->place)),
                 process);
    json_object_set_new(row, "seconds", json_real(fmax(field_number(row, "seconds"), visit->seconds)));
    stuck += visit->seconds >= STUCK_SECONDS && can_be_stuck(process);
  }
  json_t *hang = (parted ? stuck > 0 : stuck == group->workers)
                     ? json_pack("{s:o,s:o,s:o}", "waiting", object_values(waiting), "absent",
                                 object_values(absent), "parting", parting_json(meetings, group))
                     : json_null();
  json_decref(waiting);
  json_decref(absent);
  return hang;
}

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
  const char *fate = running                          ? (several ? "have not come" : "has not come")
                     : field_is(row, "state", "died") ? "never came"
                                                      : "exited without coming";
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
  bool running = false;
  FOR_EACH_ITEM(process, field(report, "processes")) running |= field_is(process, "ending", "running");
  json_t *text = json_string(running ? "Possible hang:" : "Hang:");
  append_rows(&text, report, "waiting", waiting_words);
  append_rows(&text, report, "absent", absent_words);
  append(&text, "", cause_of_hang(field(report, "hang")));
  return text;
}
