// Shorthands for the tests of rules, on top of timeline.h.
#pragma once

#include "record.h"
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

typedef struct {
  const char *file;
  int line;
} ScenePythonFrame;

#define APP "/home/me/app.py"
#define TORCH_MODULE \
  { PACKAGES "torch/nn/modules/module.py", 1790 }

// Innermost first, and each call makes a new stack.
uint32_t scene_python_stack(Timeline *timeline, const ScenePythonFrame *frames, size_t count);
#define PYTHON_STACK(timeline, ...)                               \
  scene_python_stack(timeline, (ScenePythonFrame[]){__VA_ARGS__}, \
                     COUNT_OF(((ScenePythonFrame[]){__VA_ARGS__})))

// A kernel's argument words.
#define POINTER(parameter, address) ((uint64_t)(parameter) << ARGUMENT_INDEX_SHIFT | (address))
#define NUMBER(parameter, value) (POINTER(parameter, value) | ARGUMENT_SCALAR)
#define WORDS(...) .words = (uint64_t[]){__VA_ARGS__}, .word_count = COUNT_OF(((uint64_t[]){__VA_ARGS__}))

// Host time of the main thread, with a sample that covers it. The texts are those of host_samples.
void scene_sampled(Timeline *timeline, int64_t ns, const char *state, const char *activity, uint32_t stack,
                   uint32_t holder_stack);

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

// Checks the first opportunity as expect_finding does a finding, and that it leaves the findings alone.
json_t *expect_opportunity(Timeline *timeline, const char *rule, const char *cause, int line, int64_t saving);
void expect_no_opportunity(Timeline *timeline);

void expect_text(json_t *finding, const char *key, const char *part);
// The line of the finding's related place with that role, or 0.
int related_line(json_t *finding, const char *role);
