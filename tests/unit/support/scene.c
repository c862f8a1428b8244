#include "tests/unit/support/scene.h"

#include <string.h>

#include "analyzer/util/fields.h"

static uint32_t last_id = 1 << 20;  // above the timeline's own ids

uint32_t scene_stack(Timeline *timeline, const SceneFrame *frames, size_t count) {
  uint32_t first = last_id + 1;
  for (const SceneFrame *frame = frames; frame < frames + count; frame++) {
    uint32_t id = ++last_id;
    timeline_sql(timeline,
                 "INSERT INTO binaries VALUES (%u, %Q, NULL); INSERT INTO frames VALUES (%u, %u, %u, NULL, "
                 "NULL, NULL);"
                 "INSERT INTO frame_symbols VALUES (%u, 0, %Q, %Q, %d)",
                 id, frame->binary ? frame->binary : "/home/me/app", id, id, id, id, frame->function,
                 frame->binary ? NULL : "/home/me/app.cu", frame->line);
  }
  timeline_sql(timeline,
               "INSERT INTO stacks SELECT %u, json_group_array(id), NULL, 0 FROM frames WHERE id >= %u",
               first, first);
  return first;
}

uint32_t scene_python_stack(Timeline *timeline, const ScenePythonFrame *frames, size_t count) {
  uint32_t first = last_id + 1;
  for (size_t i = 0; i < count; i++)
    timeline_sql(timeline, "INSERT INTO frames (id, file, line, function) VALUES (%u, %Q, %d, 'call')",
                 ++last_id, frames[i].file, frames[i].line);
  timeline_sql(timeline,
               "INSERT INTO stacks SELECT %u, '[]', json_group_array(id), 0 FROM frames WHERE id >= %u",
               first, first);
  return first;
}

void scene_sampled(Timeline *timeline, int64_t ns, const char *state, const char *activity, uint32_t stack,
                   uint32_t holder_stack) {
  timeline_sql(timeline, "INSERT INTO host_samples VALUES (%d, %lld, %lld, %Q, %Q, %u, %u)", MAIN_THREAD,
               (long long)(TIMELINE_ORIGIN + timeline_now(timeline)), (long long)ns, state, activity, stack,
               holder_stack);
  if (activity && !strcmp(activity, "gil"))
    timeline_wait(timeline, "gil", ns, stack);
  else
    timeline_host(timeline, ns);
}

static void expect_no_entry(Timeline *timeline, const char *list, const char *rule) {
  json_t *entry = report_entry(timeline_report(timeline), list, rule);
  assert_string_equal(entry ? field_text(entry, "summary") : "", "");
}

void expect_no_finding_of(Timeline *timeline, const char *rule) {
  expect_no_entry(timeline, "findings", rule);
}

void expect_silence_of(Timeline *timeline, const char *rule) {
  expect_no_entry(timeline, "findings", rule);
  expect_no_entry(timeline, "notes", rule);
  assert_null(report_entry(timeline_report(timeline), "not_checked", rule));
}

void expect_text(json_t *finding, const char *key, const char *part) {
  if (!strstr(field_text(finding, key), part)) assert_string_equal(field_text(finding, key), part);
}

int related_line(json_t *finding, const char *role) {
  FOR_EACH_ITEM(place, field(finding, "related")) {
    if (field_is(place, "role", role)) return (int)field_int(field(place, "location"), "line");
  }
  return 0;
}

static uint32_t in_jax(Timeline *timeline, int line) {
  return timeline_python_stack(timeline, line, PACKAGES "jax/_src/array.py", "call");
}

int64_t scene_jax_launch(Timeline *timeline, int line, int64_t gpu) {
  uint32_t stack = in_jax(timeline, line);
  CALL(timeline, .kind = KIND_LAUNCH, .stack = stack, .gpu = gpu);
  return CALL(timeline, .kind = KIND_CALLBACK, .stack = stack, .gpu = 5 * US, .delay = 30 * US).gpu.end;
}

void scene_jax_wait(Timeline *timeline, int line, int64_t until) {
  timeline_wait_until(timeline, until, in_jax(timeline, line));
}

void scene_syncing_phase(Timeline *timeline, int steps) {
  for (int step = 0; step < steps; step++) {
    timeline_launch(timeline, 10, 0, 6 * MS);
    timeline_sync(timeline, 11, 0);
    timeline_host(timeline, 5 * MS);
  }
}

void scene_healthy_phase(Timeline *timeline, int steps) {
  for (int step = 0; step < steps; step++) timeline_launch(timeline, 50, 0, 6 * MS);
  timeline_sync(timeline, 51, 0);
}

json_t *expect_opportunity(Timeline *timeline, const char *rule, const char *cause, int line,
                           int64_t saving) {
  json_t *report = timeline_report(timeline), *offer = json_array_get(field(report, "opportunities"), 0);
  assert_string_equal(field_text(offer, "rule"), rule);
  assert_string_equal(field_text(offer, "cause"), cause);
  assert_int_equal(field_int(field(offer, "location"), "line"), line);
  assert_float_equal(field_number(offer, "recoverable_s"), to_seconds(saving), to_seconds(saving) / 10);
  assert_int_equal(field_count(report, "findings"), 0);
  assert_float_equal(field_number(report, "recoverable_s"), 0, 0);
  return offer;
}

void expect_no_opportunity(Timeline *timeline) {
  assert_string_equal(
      field_text(json_array_get(field(timeline_report(timeline), "opportunities"), 0), "summary"), "");
}
