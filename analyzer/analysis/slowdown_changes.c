// What differs between the steps before a slowdown and after it: by line where both are there in detail, and
// else by the totals.
#include "analyzer/analysis/accounting.h"
#include "analyzer/analysis/slowdown.h"
#include "analyzer/findings/places.h"
#include "analyzer/model/samples.h"
#include "analyzer/util/fields.h"
#include "analyzer/util/hash.h"

enum { THEN, NOW, SIDES };
static const double LEAST_PART = 0.2;  // of the growth, for a change to be named

typedef struct {
  Intervals when[SIDES];
  double steps[SIDES];
  uint8_t *side_of_step;  // 1 + the side
} Sides;

typedef struct {
  uint32_t stack;
  const char *activity, *kernel;
  double growth;  // in a step
} Line;

typedef struct {
  const Model *model;
  const Sides *sides;
  ARRAY(Line) lines;
  Map numbers;
} Lines;

// The last steps of a job that runs or was killed lack GPU times, and would seem to have an idle GPU.
static uint32_t first_step_without_times(const Model *model) {
  uint32_t first = (uint32_t)model->steps.count;
  for (const Op *op = ARRAY_END(model->ops) - 1; op > model->ops.items && !op->timed; op--)
    if (op_is_work(op) && model->calls.items[op->call].step) first = model->calls.items[op->call].step;
  return first;
}

static Sides choose_sides(const Model *model, uint32_t loop, const Slowdown *slowdown) {
  Sides sides = {.side_of_step = allocate(model->steps.count, 1)};

  uint32_t first_untimed = first_step_without_times(model);
  // The latest detail may be older than the latest slices.
  int64_t latest = model->steps.items[first_untimed - 1].when.end;
  int64_t now_from =
      later(slowdown->since, earlier(slowdown->now.when.start, latest - length_of(slowdown->now.when)));
  for (uint32_t index = 1; index < first_untimed; index++) {
    const Step *step = &model->steps.items[index];
    int side = step->when.end <= slowdown->then.when.end ? THEN : step->when.start >= now_from ? NOW : SIDES;
    if (step->loop != loop || side == SIDES) continue;

    sides.side_of_step[index] = (uint8_t)(1 + side);
    sides.steps[side]++;
    intervals_add(&sides.when[side], step->when);
  }
  for (int side = THEN; side < SIDES; side++) intervals_clip(&sides.when[side], &model->scope);
  return sides;
}

static void add_time(Lines *lines, Line line, int side, int64_t ns) {
  uint64_t key = hash_mix(hash_mix(trace_site(lines->model->trace, line.stack), (uintptr_t)line.activity),
                          (uintptr_t)line.kernel);
  int64_t *number = map_slot(&lines->numbers, key);
  if (!*number || !lines->lines.count) {
    ARRAY_PUSH(lines->lines, line);
    *number = (int64_t)lines->lines.count;
  }
  lines->lines.items[*number - 1].growth += (side == NOW ? 1 : -1) * (double)ns / lines->sides->steps[side];
}

static void add_gap(Lines *lines, uint32_t index, int side) {
  const Model *model = lines->model;
  const Call *call = &model->calls.items[index];
  Interval gap = call_gap(model, index);
  int64_t rest = length_of(gap);
  size_t count = 0;
  const Sample *samples = rest ? samples_during(model, call->thread, gap, &count) : NULL;
  for (size_t i = 0; i < count; i++) {
    Line line = {.activity = sample_activity_name(&samples[i])};
    if (!sample_is_interrupted(&samples[i]))
      line.stack = samples[i].activity == ACTIVITY_AWAITING_GIL ? samples[i].holder_stack : samples[i].stack;
    if (!line.activity && (!line.stack || trace_stack_is_foreign(model->trace, line.stack))) continue;
    add_time(lines, line, side, overlap_of(samples[i].when, gap));
    rest -= overlap_of(samples[i].when, gap);
  }
  add_time(lines, (Line){.stack = call->blamed_stack}, side, rest);
}

// Of the time that goes into this cause, the line whose part has grown most.
static Line grown_line(const Model *model, const Sides *sides, const char *cause) {
  Lines lines = {.model = model, .sides = sides};
  bool on_gpu = !strcmp(cause, "gpu-busy") || !strcmp(cause, "peer-wait");
  for (uint32_t index = 1; index < model->calls.count; index++) {
    const Call *call = &model->calls.items[index];
    int side = sides->side_of_step[call->step] - 1;
    if (side < 0) continue;
    const Op *op = &model->ops.items[call->op];
    if (on_gpu && op_is_work(op)) {
      const char *kernel = op->kind == OP_KERNEL ? op_function(model, op)->name : NULL;
      add_time(&lines, (Line){.stack = call->blamed_stack, .kernel = kernel}, side, op_duration(op));
    } else if (!on_gpu && !call_is_delegated(model, index)) {
      add_gap(&lines, index, side);
      if (strcmp(cause, "gpu-idle") != 0)
        add_time(&lines, (Line){.stack = call->blamed_stack}, side, call_cost_ns(model, index));
    }
  }
  Line best = {0};
  for (size_t i = 0; i < lines.lines.count; i++)
    if (lines.lines.items[i].growth > best.growth) best = lines.lines.items[i];
  free(lines.lines.items);
  map_free(&lines.numbers);
  return best;
}

static json_t *add_change(json_t *changes, const char *cause, double then_ns, double now_ns,
                          double growth_ns) {
  if (now_ns - then_ns < LEAST_PART * growth_ns) return NULL;
  json_t *change =
      json_pack("{s:s,s:f,s:f,s:f,s:n,s:n,s:n}", "cause", cause, "then_s", then_ns * 1e-9, "now_s",
                now_ns * 1e-9, "growth_s", (now_ns - then_ns) * 1e-9, "activity", "kernel", "location");
  json_array_append_new(changes, change);
  return change;
}

static void compare_detail(const Analysis *analysis, const Sides *sides, double growth_ns, json_t *changes) {
  const Model *model = analysis->model;
  Accounts then = account_time(analysis, &sides->when[THEN], NO_FINDINGS),
           now = account_time(analysis, &sides->when[NOW], NO_FINDINGS);
  double then_steps = sides->steps[THEN], now_steps = sides->steps[NOW];
  double seen_growth = (double)now.wall / now_steps - (double)then.wall / then_steps;
  if (2 * seen_growth < growth_ns) return;  // these steps do not show it
  add_change(changes, "gpu-busy", (double)then.busy / then_steps, (double)now.busy / now_steps, seen_growth);
  add_change(changes, "peer-wait", (double)then.peer_wait / then_steps, (double)now.peer_wait / now_steps,
             seen_growth);
  for (unsigned owner = 0; owner < MAX_OWNERS; owner++)
    if (now.idle[owner])
      add_change(changes, owner_name(owner), (double)then.idle[owner] / then_steps,
                 (double)now.idle[owner] / now_steps, seen_growth);
  FOR_EACH_ITEM(change, changes) {
    if (field_is(change, "cause", "other") || field_is(change, "cause", "tracing")) continue;
    Line line = grown_line(model, sides, field_text(change, "cause"));
    json_object_set_new(change, "activity", json_text(line.activity));
    json_object_set_new(change, "kernel", json_text(line.kernel));
    json_object_set_new(change, "location",
                        line.stack ? site_location(model->trace, line.stack) : json_null());
  }
}

static double rest_ns(const Period *period) {
  return period->ns - period->totals.wait_ns - period->totals.allocation_ns - period->totals.compile_ns;
}

static void compare_totals(const Period *then, const Period *now, double growth_ns, json_t *changes) {
  const struct {
    const char *cause;
    double then, now;
  } parts[] = {{"syncs-and-copies", then->totals.wait_ns, now->totals.wait_ns},
               {"allocation-churn", then->totals.allocation_ns, now->totals.allocation_ns},
               {"slow-jit", then->totals.compile_ns, now->totals.compile_ns},
               {"host-and-launches", rest_ns(then), rest_ns(now)}};
  for (size_t i = 0; i < COUNT_OF(parts); i++)
    add_change(changes, parts[i].cause, parts[i].then > 0 ? parts[i].then / then->steps : 0,
               parts[i].now / now->steps, growth_ns);
}

json_t *slowdown_changes(const Analysis *analysis, uint32_t loop, const Slowdown *slowdown) {
  json_t *changes = json_array();
  const Period *then = &slowdown->then, *now = &slowdown->now;
  double growth_ns = now->ns / now->steps - then->ns / then->steps;
  Sides sides = choose_sides(analysis->model, loop, slowdown);
  if (sides.steps[THEN] && sides.steps[NOW] && analysis->model->timed_work_count)
    compare_detail(analysis, &sides, growth_ns, changes);
  if (!json_array_size(changes)) compare_totals(then, now, growth_ns, changes);
  sort_by_field(changes, "growth_s");
  for (int side = THEN; side < SIDES; side++) free(sides.when[side].items);
  free(sides.side_of_step);
  return changes;
}
