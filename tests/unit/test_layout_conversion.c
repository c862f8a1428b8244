#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

enum { STEPS = 30, LINE = 10 };

static void convolve(Timeline *t, int64_t converting) {
  for (int step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_LAUNCH, .line = LINE, .kernel = "void cudnn::nchwToNhwcKernel<float>(float*)",
         .gpu = converting);
    CALL(t, .kind = KIND_LAUNCH, .line = LINE, .kernel = "fprop", .gpu = 4 * MS);
    CALL(t, .kind = KIND_LAUNCH, .line = LINE + 1,
         .kernel = "void at::native::batch_norm_backward_kernel<float>(Tensor)", .gpu = 2200 * US);
  }
}

WITH_TIMELINE(conversions_go_and_batch_norm_gets_faster) {
  convolve(t, MS);
  expect_opportunity(t, "layout-conversion", "channels-first", LINE, STEPS * 2200 * US);
}

WITH_TIMELINE(a_stray_conversion_says_nothing_of_the_model) {
  convolve(t, 50 * US);
  expect_no_opportunity(t);
}

WITH_TIMELINE(a_copy_into_another_layout_can_go) {
  uint32_t stack = NATIVE_STACK(
      t, {"at::_ops::contiguous::call(at::Tensor const&)", 0, PACKAGES "torch/lib/libtorch_cpu.so"},
      {"main", LINE, NULL});
  for (int step = 0; step < STEPS; step++) {
    CALL(t, .kind = KIND_LAUNCH, .stack = stack, .gpu = MS);
    timeline_launch(t, LINE + 1, 0, 2 * MS);
  }
  expect_opportunity(t, "layout-conversion", "copy", LINE, STEPS * MS);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(conversions_go_and_batch_norm_gets_faster),
      TIMELINE_TEST(a_stray_conversion_says_nothing_of_the_model),
      TIMELINE_TEST(a_copy_into_another_layout_can_go),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
