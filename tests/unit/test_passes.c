#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

#include "analyzer/model/passes.h"

#define TORCH PACKAGES "torch/lib/libtorch_cpu.so"

static void forward(Timeline *t, const char *name, int line) {
  char *function = format_text("at::_ops::%s::call(at::Tensor const&)", name);
  CALL(t, .kind = KIND_LAUNCH, .stack = NATIVE_STACK(t, {function, 0, TORCH}, {"main", line, NULL}),
       .gpu = MS);
  free(function);
}

static uint32_t step_named(Timeline *t, const char *name) {
  char *function = format_text("torch::autograd::generated::%s::apply(std::vector<at::Tensor>&&)", name);
  uint32_t stack =
      NATIVE_STACK(t, {function, 0, TORCH}, {"torch::autograd::Engine::thread_init(int)", 0, TORCH});
  free(function);
  return stack;
}

static void backward(Timeline *t, uint32_t stack) {
  timeline_thread(t, 2);
  CALL(t, .kind = KIND_LAUNCH, .stack = stack, .gpu = 2 * MS);
}

// The lines of the forward calls that the backward ones belong to, with 0 for none.
static void expect_lines(Timeline *t, const int *lines, size_t count) {
  const Model *model = timeline_model(t);
  for (uint32_t call = (uint32_t)(model->calls.count - count); call < model->calls.count; call++, lines++) {
    uint32_t cause = call_cause(model, call);
    assert_int_equal(call_pass(model, call), PASS_BACKWARD);
    assert_int_equal(cause == call ? 0 : trace_site_frame(model->trace, call_site(model, cause))->line,
                     *lines);
  }
}
#define EXPECT_LINES(t, ...) expect_lines(t, (int[]){__VA_ARGS__}, COUNT_OF(((int[]){__VA_ARGS__})))

WITH_TIMELINE(steps_go_back_through_the_operators_of_their_names) {
  forward(t, "addmm", 10);
  forward(t, "relu_", 11);
  forward(t, "addmm", 12);
  forward(t, "argmax", 13);
  forward(t, "_log_softmax", 14);
  static const char *const STEPS[] = {"LogSoftmaxBackward0", "SliceBackward0", "AddmmBackward0",
                                      "ReluBackward0", "AddmmBackward0"};
  for (size_t i = 0; i < COUNT_OF(STEPS); i++) backward(t, step_named(t, STEPS[i]));
  EXPECT_LINES(t, 14, 0, 12, 11, 10);
}

WITH_TIMELINE(steps_of_one_name_in_a_row_are_told_apart_by_their_stacks) {
  for (int line = 10; line < 13; line++) forward(t, "mm", line);
  uint32_t for_input = step_named(t, "MmBackward0"), for_weights = step_named(t, "MmBackward0");
  for (int i = 0; i < 6; i++) backward(t, i % 2 ? for_weights : for_input);
  EXPECT_LINES(t, 12, 12, 11, 11, 10, 10);
}

WITH_TIMELINE(one_false_match_far_down_loses_nothing_above_it) {
  static const char *const NAMES[] = {"_to_copy", "tanh", "relu", "sigmoid"}, *const STEPS[] = {
                                                                                  "SigmoidBackward0",
                                                                                  "ToCopyBackward0",
                                                                                  "ReluBackward0",
                                                                                  "TanhBackward0"};
  for (int i = 0; i < 4; i++) forward(t, NAMES[i], 10 + i);
  for (size_t i = 0; i < COUNT_OF(STEPS); i++) backward(t, step_named(t, STEPS[i]));
  EXPECT_LINES(t, 13, 10, 12, 11);
}

WITH_TIMELINE(the_report_gives_an_operator_both_its_passes) {
  forward(t, "mm", 10);
  backward(t, step_named(t, "MmBackward0"));
  json_t *whole = field(timeline_report(t), "gpu_time"), *row = json_array_get(field(whole, "operators"), 0);
  assert_string_equal(field_text(row, "name"), "aten::mm");
  assert_float_equal(number_at(row, "forward_s"), 0.001, 1e-6);
  assert_float_equal(number_at(row, "backward_s"), 0.002, 1e-6);
  assert_float_equal(number_at(whole, "tied_backward_s"), 0.002, 1e-6);
}

#define OWN_GRADIENT \
  { PACKAGES "torch/autograd/function.py", 317 }
#define AUTOGRAD \
  { PACKAGES "torch/autograd/graph.py", 800 }

WITH_TIMELINE(a_function_with_its_own_gradient_is_one_step) {
  for (int line = 10; line < 12; line++)
    for (int inner = 1; inner < 3; inner++)
      CALL(t, .kind = KIND_LAUNCH, .gpu = MS,
           .stack = PYTHON_STACK(t, {PACKAGES "fast/rope.py", inner}, OWN_GRADIENT, {APP, line}));
  forward(t, "mse_loss", 12);
  backward(t, step_named(t, "MseLossBackward0"));
  uint32_t first = PYTHON_STACK(t, {PACKAGES "fast/rope.py", 7}, OWN_GRADIENT, AUTOGRAD),
           second = PYTHON_STACK(t, {PACKAGES "fast/rope.py", 8}, OWN_GRADIENT, AUTOGRAD);
  for (int i = 0; i < 4; i++) backward(t, i % 2 ? second : first);
  EXPECT_LINES(t, 12, 11, 11, 10, 10);
  json_t *row = json_array_get(field(field(timeline_report(t), "gpu_time"), "operators"), 0);
  assert_string_equal(field_text(row, "name"), "autograd function in rope.py");
  assert_float_equal(number_at(row, "seconds"), 0.012, 1e-6);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(steps_go_back_through_the_operators_of_their_names),
      TIMELINE_TEST(steps_of_one_name_in_a_row_are_told_apart_by_their_stacks),
      TIMELINE_TEST(one_false_match_far_down_loses_nothing_above_it),
      TIMELINE_TEST(the_report_gives_an_operator_both_its_passes),
      TIMELINE_TEST(a_function_with_its_own_gradient_is_one_step),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
