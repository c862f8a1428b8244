#include "analyzer/job/history.h"

#include <math.h>

#include "analyzer/job/verdict.h"
#include "analyzer/job/words.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/text.h"

static const double NOTABLE_SHARE = 0.05, MORE_LAUNCHES_RATIO = 1.2, UNTYPICAL_RATIO = 1.5;

enum { LEAST_POINTS = 8 };  // fewer cannot show a slowdown

// The job's time may hold stalls that no window saw, and its steps may be quicker than those that were seen.
static double in_job(const json_t *loop, double share, double step_s) {
  return fmin(share * field_number(loop, "job_s"), step_s * field_number(loop, "job_steps"));
}

void history_scale_savings(json_t *report) {
  json_t *loops = field(report, "loops");
  for (const char *const *list = (const char *[]){"findings", "notes", "opportunities", NULL}; *list; list++)
    FOR_EACH_ITEM(entry, field(report, *list)) {
      const json_t *loop = json_array_get(loops, (size_t)field_int(entry, "loop"));
      double saving =
          in_job(loop, field_number(entry, "loop_share"), field_number(entry, "step_recoverable_s"));
      bool scales = field(entry, "loop_share") && field(loop, "job_s");
      json_object_set_new(entry, "job_recoverable_s", scales ? json_real(saving) : json_null());
    }
  double sum = 0;
  bool scales = false;
  FOR_EACH_ITEM(loop, loops) {
    double untraced = field_number(loop, "untraced_step_s"),
           saved = untraced - field_number(loop, "fixed_step_s");
    if (!field(loop, "job_s") || untraced <= 0) continue;
    scales = true;
    sum += in_job(loop, saved / untraced, saved);
  }
  json_object_set_new(report, "job_recoverable_s",
                      scales ? json_real(field_count(report, "findings") ? sum : 0) : json_null());
}

static const json_t *slowdown_of(const json_t *report) { return field(field(report, "history"), "slowdown"); }

static bool misses_most_time(const json_t *history) {
  return 2 * field_number(history, "other_s") > field_number(history, "run_s");
}

// A window may have fallen on a warm-up, or on a short phase.
static bool misses_most_steps(const json_t *report) {
  const json_t *history = field(report, "history");
  return misses_most_time(history) ||
         (2 * field_int(history, "other_launches") > field_int(field(history, "totals"), "launches") &&
          field_number(history, "other_s") > field_number(field(report, "loop"), "job_s"));
}

const char *history_opening(const json_t *report) {
  const json_t *history = field(report, "history");
  if (field_true(slowdown_of(report), "judged_alone")) return "In what was seen since it slowed down, ";
  if (field(history, "windows") && misses_most_steps(report))
    return "In steps that are unlike most of its work, ";
  if (field(history, "windows")) return "In the windows that were seen, ";
  return field(history, "kept_from_s") ? "In the part that was kept, " : NULL;
}

static Words change_words(const json_t *change) {
  Words what = slow_cause_words(change);
  if (field(change, "kernel"))
    what = words("%s, most in %s", what.text, kernel_words(field_text(change, "kernel")).text);
  return words("%s%s, up from %s to %s a step", what.text, at_words(field(change, "location")).text,
               human_seconds(field_number(change, "then_s")).text,
               human_seconds(field_number(change, "now_s")).text);
}

json_t *history_slowdown_text(const json_t *report) {
  const json_t *slowdown = slowdown_of(report), *then = field(slowdown, "then"),
               *now = field(slowdown, "now");
  if (!slowdown) return NULL;
  const json_t *first = json_array_get(field(slowdown, "changes"), 0),
               *second = json_array_get(field(slowdown, "changes"), 1);
  Words launches = words("%s", "");
  if (field_number(now, "step_launches") > MORE_LAUNCHES_RATIO * field_number(then, "step_launches"))
    launches = words(" A step has %s launches, and had %s.",
                     human_count(llround(field_number(now, "step_launches"))).text,
                     human_count(llround(field_number(then, "step_launches"))).text);
  return json_formatted(
      "Slower since %s into the run, at about step %s: a step took %s before, and takes %s now.%s%s%s%s%s%s",
      human_seconds(field_number(slowdown, "since_s")).text,
      human_count(field_int(slowdown, "since_step")).text, human_seconds(field_number(then, "step_s")).text,
      human_seconds(field_number(now, "step_s")).text, first ? " What differs: " : "",
      first ? change_words(first).text : "", second ? "; and " : "", second ? change_words(second).text : "",
      first ? "." : "", launches.text);
}

// A cost that comes seldom and lasts long may fall between all windows.
static Words unseen_costs(const json_t *report) {
  const json_t *totals = field(field(report, "history"), "loop_totals");
  double least = NOTABLE_SHARE * field_number(field(report, "loop"), "job_s");
  static const char *const COSTS[][4] = {{"slow-jit", "compile_s", "compiles", "compiles and module loads"},
                                         {"allocation-churn", "allocation_s", "allocations", "allocations"}};
  Words all = words("%s", "");
  for (size_t i = 0; least > 0 && i < sizeof COSTS / sizeof *COSTS; i++) {
    bool is_told = field_number(totals, COSTS[i][1]) < least;
    FOR_EACH_ITEM(finding, field(report, "findings")) {
      is_told |= field_is(finding, "rule", COSTS[i][0]) && field(finding, "job_recoverable_s");
    }
    if (!is_told)
      all = words("%s In all its steps, %s %s took %s.", all.text,
                  human_count(field_int(totals, COSTS[i][2])).text, COSTS[i][3],
                  human_seconds(field_number(totals, COSTS[i][1])).text);
  }
  return all;
}

static Words unseen_work(const json_t *report) {
  const json_t *history = field(report, "history");
  if (!misses_most_steps(report)) return words("%s", "");
  bool by_time = misses_most_time(history);
  Words share = by_time ? percent_words(field_number(history, "other_s"), field_number(history, "run_s"))
                        : percent_words(field_number(history, "other_launches"),
                                        field_number(field(history, "totals"), "launches"));
  return words(" But %s of its %s in other work, which was not judged and may have other faults.%s",
               share.text, by_time ? "time was" : "launches were",
               field(history, "windows") ? " Try a longer run, or a short --every." : "");
}

// Windows are drawn to young loops and slow spells, and can miss a stall that comes seldom.
static Words untypical_steps(const json_t *report, const json_t *loop) {
  const json_t *totals = field(field(report, "history"), "loop_totals");
  double steps = field_number(loop, "job_steps"), all_s = field_number(loop, "job_s"),
         told_s = field_number(totals, "compile_s") + field_number(totals, "allocation_s");
  // Too few launches for that many steps show a wrong count, as where only some steps have the beat.
  bool is_count_sound =
      UNTYPICAL_RATIO * field_number(totals, "launches") > steps * field_number(loop, "step_operations");
  bool are_slow = is_count_sound && steps * field_number(loop, "untraced_step_s") > UNTYPICAL_RATIO * all_s,
       are_quick = all_s - told_s > UNTYPICAL_RATIO * steps * field_number(loop, "step_s");
  if (!steps || !(are_slow || are_quick) || misses_most_steps(report)) return words("%s", "");
  return words(" But the average of all its steps is %s, so %s.", human_seconds(all_s / steps).text,
               are_slow ? "those that were judged are slower than most, and overstate what it loses"
                        : "it also spends time that was not judged");
}

json_t *history_coverage_text(const json_t *report) {
  const json_t *history = field(report, "history"), *loop = report_judged_loop(report);
  bool is_steady = !slowdown_of(report) && field_count(history, "series") >= LEAST_POINTS;
  if (!history_opening(report)) return is_steady ? json_string("Its steps have not slowed down.") : NULL;
  if (field_number(history, "seen_s") <= 0) return NULL;
  bool since = field_true(slowdown_of(report), "judged_alone");
  long long windows = field_int(history, "windows");
  double run = field_number(history, "run_s"), seen = field_number(history, "seen_s");
  Words steps =
      field(loop, "job_steps")
          ? words(" That is %s of about %s steps%s.", human_count(field_int(loop, "steps")).text,
                  human_count(field_int(loop, "job_steps")).text, since ? " since the slowdown" : "")
          : words("%s", "");
  Words where = windows ? words(", in %lld window%s", windows, windows == 1 ? "" : "s") : words("%s", "");
  Words gain = field_number(report, "job_recoverable_s") > 0
                   ? words(" Over all of them, the fixes are worth about %s.",
                           human_seconds(field_number(report, "job_recoverable_s")).text)
                   : words("%s", "");
  return json_formatted(
      "Of the run's %s, %s (%s) was judged in detail%s.%s%s%s%s%s%s", human_seconds(run).text,
      human_seconds(seen).text, percent_words(seen, run).text, where.text, steps.text, gain.text,
      is_steady ? " Its steps have not slowed down." : "", untypical_steps(report, loop).text,
      unseen_costs(report).text, unseen_work(report).text);
}
