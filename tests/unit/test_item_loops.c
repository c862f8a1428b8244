#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

#define BUFFER(n) (UINT64_C(0x7f0000000000) + ((uint64_t)(n) << 20))

enum { STEPS = 20, ITEMS = 100, LINE = 12, LIBRARY_LINE = 40, SCRATCH = 1000, TOTAL };

typedef struct {
  uint32_t begins, first, second, reads;
} Stacks;

static Stacks in_program(Timeline *t) {
  return (Stacks){PYTHON_STACK(t, {APP, LINE - 2}), PYTHON_STACK(t, {APP, LINE}),
                  PYTHON_STACK(t, {APP, LINE + 1}), 0};
}

static Stacks in_package(Timeline *t) {
  const char *file = PACKAGES "filters/color.py";
  return (Stacks){PYTHON_STACK(t, {APP, LINE - 2}), PYTHON_STACK(t, {file, LIBRARY_LINE}, {APP, LINE}),
                  PYTHON_STACK(t, {file, LIBRARY_LINE + 1}, {APP, LINE}),
                  PYTHON_STACK(t, {file, LIBRARY_LINE + 2}, {APP, LINE})};
}

static void launch(Timeline *t, uint32_t stack, int64_t cost, int input, int output) {
  timeline_host(t, 10 * US);
  CALL(t, .kind = KIND_LAUNCH, .stack = stack, .cost = cost, .gpu = 2 * US, .kernel = "cupy_add__float32",
       WORDS(POINTER(0, BUFFER(input)), POINTER(1, BUFFER(output))));
}

// Each item goes through a scratch buffer. With a distance of 1, its result is the next one's input.
static void loop_over_items(Timeline *t, Stacks stacks, int distance) {
  for (int step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_MEMSET, .stack = stacks.begins, .gpu = US);
    for (int item = 0; item < ITEMS; item++) {
      launch(t, stacks.first, 20 * US, item, SCRATCH);
      launch(t, stacks.second, 10 * US, SCRATCH, distance ? item + distance : TOTAL);
      if (stacks.reads)
        CALL(t, .kind = KIND_COPY, .stack = stacks.reads, .bytes = 4, .gpu = US,
             .flags = COPY_FLAGS(PAGEABLE, DEVICE) | CALL_SYNCHRONOUS);
    }
  }
}

WITH_TIMELINE(separate_items_can_be_batched) {
  loop_over_items(t, in_program(t), ITEMS);
  json_t *finding = expect_finding(t, "launch-bound", "item-loop", LINE, STEPS * ITEMS * 50 * US);
  expect_text(finding, "summary", "runs 100 times a step, and launches 2 small kernels each time");
  assert_string_equal(field_text(finding, "fix_in"), "program");
}

WITH_TIMELINE(so_can_items_that_end_in_one_total) {
  loop_over_items(t, in_program(t), 0);
  expect_finding(t, "launch-bound", "item-loop", LINE, STEPS * ITEMS * 50 * US);
}

WITH_TIMELINE(layers_that_feed_each_other_cannot) {
  loop_over_items(t, in_program(t), 1);
  expect_finding(t, "launch-bound", "small-kernels", LINE, STEPS * ITEMS * 48 * US);
}

WITH_TIMELINE(a_packages_loop_is_one_finding_with_its_readbacks) {
  loop_over_items(t, in_package(t), ITEMS);
  json_t *finding = expect_finding(t, "launch-bound", "item-loop", LINE, STEPS * ITEMS * 60 * US);
  assert_int_equal(field_count(timeline_report(t), "findings"), 1);
  assert_int_equal(field_int(field(finding, "library_location"), "line"), LIBRARY_LINE);
  expect_text(finding, "summary", "reads 1 result back");
  expect_text(finding, "fix", "report filters/color.py:40");
  assert_string_equal(field_text(json_array_get(field(finding, "formerly"), 0), "rule"), "hidden-sync");
}

static void train(Timeline *t, bool updates_each_time) {
  const char *trainer = PACKAGES "transformers/trainer.py";
  uint32_t loads = PYTHON_STACK(t, {trainer, 4}, {APP, LINE}),
           forward = PYTHON_STACK(t, TORCH_MODULE, {trainer, 5}, {APP, LINE}),
           backward = PYTHON_STACK(t, {PACKAGES "torch/autograd/graph.py", 1}, {trainer, 6}, {APP, LINE}),
           update = PYTHON_STACK(t, {PACKAGES "torch/optim/adam.py", 1}, {trainer, 7}, {APP, LINE});
  for (int step = 0; step < STEPS; step++) {
    launch(t, loads, 20 * US, 0, 0);
    for (int part = 0; part < 4; part++) {
      for (int layer = 0; layer < ITEMS; layer++)
        launch(t, 2 * layer < ITEMS ? forward : backward, 20 * US, layer, layer + 1);
      if (updates_each_time || part == 3) launch(t, update, 20 * US, 0, 0);
    }
  }
}

WITH_TIMELINE(micro_batches_are_items_in_the_trainers_terms) {
  train(t, false);
  expect_text(expect_finding(t, "launch-bound", "item-loop", LINE, STEPS * 3 * ITEMS * 30 * US), "fix",
              "gradient_accumulation_steps");
}

WITH_TIMELINE(steps_of_training_are_not) {
  train(t, true);
  expect_text(expect_finding(t, "launch-bound", "small-kernels", LINE, STEPS * 4 * ITEMS * 28 * US), "fix",
              "torch_compile=True");
}

// Each turn is one of the program's own kernels, which may update its last argument.
static const char *cause_with(Timeline *t, uint64_t input_step, uint64_t output, uint64_t output_step) {
  for (int step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_MEMSET, .line = LINE - 2, .gpu = US);
    for (uint64_t item = 0; item < ITEMS; item++)
      CALL(t, .kind = KIND_LAUNCH, .line = LINE, .cost = 20 * US, .gpu = 2 * US,
           .kernel = "advance(float const*, float*)",
           WORDS(POINTER(0, BUFFER(0) + item * input_step), POINTER(1, output + item * output_step)));
  }
  return text_at(report_entry(timeline_report(t), "findings", "launch-bound"), "cause");
}

WITH_TIMELINE(a_kernel_for_each_row_is_an_item_loop) {
  assert_string_equal(cause_with(t, 4096, BUFFER(1), 4096), "item-loop");
}

WITH_TIMELINE(a_state_that_each_turn_may_update_is_not) {
  assert_string_equal(cause_with(t, 4096, BUFFER(1), 0), "small-kernels");
}

WITH_TIMELINE(nor_is_a_stencil_that_reads_beside_the_last_result) {
  assert_string_equal(cause_with(t, 4096, BUFFER(0) + 4100, 4096), "small-kernels");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(separate_items_can_be_batched),
      TIMELINE_TEST(so_can_items_that_end_in_one_total),
      TIMELINE_TEST(layers_that_feed_each_other_cannot),
      TIMELINE_TEST(a_packages_loop_is_one_finding_with_its_readbacks),
      TIMELINE_TEST(micro_batches_are_items_in_the_trainers_terms),
      TIMELINE_TEST(steps_of_training_are_not),
      TIMELINE_TEST(a_kernel_for_each_row_is_an_item_loop),
      TIMELINE_TEST(a_state_that_each_turn_may_update_is_not),
      TIMELINE_TEST(nor_is_a_stencil_that_reads_beside_the_last_result),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
