#include "analyzer/compare/steps.h"

#include <math.h>

#include "analyzer/compare/pairs.h"
#include "analyzer/job/group.h"
#include "analyzer/util/fields.h"

// One run may take a few more turns for its warm-up than the other.
static const double WARM_UP_STEPS = 3, WARM_UP_SHARE = 0.02;
static const double SAME_WORK_RATIO = 1.5;

static bool about_equal(const json_t *a, const json_t *b, const char *key) {
  double left = field_number(a, key), right = field_number(b, key);
  return fmax(left, right) < SAME_WORK_RATIO * fmin(left, right);
}

// An edit can change what counts as a step: one graph's launch may stand for a thousand earlier steps. So
// steps compare only where there are as many of them, or each does about as much.
static double loop_likeness(const json_t *a, const json_t *b) {
  double steps = field_number(a, "steps");
  bool as_many = fabs(steps - field_number(b, "steps")) <= fmax(WARM_UP_STEPS, WARM_UP_SHARE * steps);
  int as_much = about_equal(a, b, "step_operations") + about_equal(a, b, "gpu_step_s");
  bool both_longest = field_true(a, "longest") && field_true(b, "longest");
  if (!(as_many || as_much) || !(both_longest || in_same_function(a, b))) return 0;
  return 4 * in_same_function(a, b) + as_much + as_many + line_nearness(a, b);
}

static json_t *main_loops(const json_t *report) {
  json_t *loops = json_array();
  FOR_EACH_ITEM(loop, field(report, "loops")) {
    if (field(loop, "inside") || field_number(loop, "steps") <= 0) continue;
    json_t *copy = json_copy(loop);
    json_object_set_new(copy, "index", json_integer((json_int_t)loop_index));
    json_object_set_new(copy, "longest", json_boolean(json_equal(loop, field(report, "loop"))));
    json_array_append_new(loops, copy);
  }
  return loops;
}

static double steps_of(const json_t *pair, const char *side) {
  return field_number(field(pair, side), "steps");
}

Runs runs_compare(const json_t *before, const json_t *after) {
  json_t *old = main_loops(before), *new = main_loops(after),
         *pairs = pair_most_alike(old, new, loop_likeness);
  Runs runs = {before, after, json_array()};
  FOR_EACH_ITEM(pair, pairs) {
    const json_t *was = field(pair, "before"), *is = field(pair, "after");
    if (!was || !is || (field_true(was, "brief") && field_true(is, "brief"))) continue;
    double longer_step = fmax(field_number(was, "step_s"), field_number(is, "step_s"));
    json_object_set_new(pair, "size", json_real(longer_step * steps_of(pair, "after")));
    json_array_append(runs.loops, pair);
  }
  sort_by_field(runs.loops, "size");
  json_decref(pairs);
  json_decref(old);
  json_decref(new);
  return runs;
}

void runs_free(Runs *runs) { json_decref(runs->loops); }

static double varying_seconds(const json_t *account) {
  return process_time(account, "start-up") + process_time(account, "outside-input") +
         process_time(account, "tracing");
}

double steady_seconds(const json_t *report) {
  return field_number(report, "wall_s") - varying_seconds(report);
}

double steady_step_seconds(const json_t *loop) {
  return field_number(loop, "step_s") - varying_seconds(loop) / field_number(loop, "steps");
}

static double added_steps(const json_t *pair) { return steps_of(pair, "after") - steps_of(pair, "before"); }

double expected_seconds(const Runs *runs) {
  double seconds = steady_seconds(runs->before);
  FOR_EACH_ITEM(pair, runs->loops) seconds += added_steps(pair) * steady_step_seconds(field(pair, "before"));
  return fmax(0, seconds);
}

// Before loops were known, some of the idle time in them counted as start-up too.
double later_seconds(const Runs *runs) {
  if (!predates_loops(runs->before)) return steady_seconds(runs->after);
  double idle_in_loops = 0;
  FOR_EACH_ITEM(loop, field(runs->after, "loops")) {
    if (!field(loop, "inside"))
      idle_in_loops +=
          field_number(loop, "steps") * steady_step_seconds(loop) - process_time(loop, "gpu-busy");
  }
  double lost_start_up = process_time(runs->before, "start-up") - process_time(runs->after, "start-up");
  return steady_seconds(runs->after) - fmax(0, fmin(lost_start_up, idle_in_loops));
}

static bool lies_in(const json_t *finding, const json_t *loop) {
  return !finding ||
         (field(finding, "step_recoverable_s") && field_int(finding, "loop") == field_int(loop, "index"));
}

json_t *loop_of_findings(const Runs *runs, const json_t *before, const json_t *after) {
  FOR_EACH_ITEM(pair, runs->loops) {
    if (lies_in(before, field(pair, "before")) && lies_in(after, field(pair, "after"))) return pair;
  }
  return NULL;
}

Costs finding_costs(const Runs *runs, const json_t *before, const json_t *after) {
  const json_t *loop = loop_of_findings(runs, before, after);
  double each_step = field_number(before, "step_recoverable_s"), steps = steps_of(loop, "after");
  if (loop) return (Costs){each_step * steps, field_number(after, "step_recoverable_s") * steps, loop};
  double added = each_step * added_steps(loop_of_findings(runs, before, NULL));
  return (Costs){fmax(0, field_number(before, "recoverable_s") + added), field_number(after, "recoverable_s"),
                 NULL};
}
