// Shorthands for the tests of rules, on top of timeline.h.
#pragma once

#include "tests/unit/support/timeline.h"
#include "tests/unit/support/unit.h"

#define PACKAGES "/venv/lib/python3.12/site-packages/"

// A native frame. Without a binary it is in the program, at a line of /home/me/app.cu.
typedef struct {
  const char *function;
  int line;
  const char *binary;
} SceneFrame;

// Innermost first. Each call makes a new stack.
uint32_t scene_stack(Timeline *timeline, const SceneFrame *frames, size_t count);
#define NATIVE_STACK(timeline, ...) \
  scene_stack(timeline, (SceneFrame[]){__VA_ARGS__}, COUNT_OF(((SceneFrame[]){__VA_ARGS__})))

// Launches as JAX does, with a callback that tells of the end. Returns when that has run.
int64_t scene_jax_launch(Timeline *timeline, int line, int64_t gpu);
// Sleeps in JAX until then.
void scene_jax_wait(Timeline *timeline, int line, int64_t until);

// Steps of 6 ms on the GPU: each with a sync at line 11 and 5 ms of host work, or all queued at once.
void scene_syncing_phase(Timeline *timeline, int steps);
void scene_healthy_phase(Timeline *timeline, int steps);

// Each looks at one rule alone, whatever the others find.
void expect_no_finding_of(Timeline *timeline, const char *rule);
void expect_silence_of(Timeline *timeline, const char *rule);  // nor a note

void expect_text(json_t *finding, const char *key, const char *part);
// The line of the finding's related place with that role, or 0.
int related_line(json_t *finding, const char *role);
