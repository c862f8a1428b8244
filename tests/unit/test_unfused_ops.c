#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

#define BUFFER(n) (UINT64_C(0x7f0000000000) + ((uint64_t)(n) << 30))

enum { STEPS = 30, LINE = 10, KERNELS = 4, BYTES = 500 * 1000 * 1000 };

// With a stride of 1, each kernel reads what the last one wrote.
static void steps_of(Timeline *t, const char *kernel, int stride, int64_t gpu) {
  for (int i = 0; i < 2 * KERNELS; i++)
    CALL(t, .kind = KIND_ALLOC_DEVICE, .line = 1, .address = BUFFER(i), .bytes = BYTES);
  for (int step = 0; step < STEPS; step++)
    for (int i = 0; i < KERNELS; i++)
      CALL(t, .kind = KIND_LAUNCH, .line = LINE + i, .kernel = kernel, .gpu = gpu + (i ? 0 : 10 * US),
           WORDS(POINTER(0, BUFFER(stride * i)), POINTER(1, BUFFER(stride * i + 1))));
}

WITH_TIMELINE(a_chain_of_elementwise_kernels_needs_one_read_and_one_write) {
  steps_of(t, "cupy_exp__float32", 1, MS);
  expect_opportunity(t, "unfused-ops", "memory-bound", LINE, STEPS * 3 * MS);
}

WITH_TIMELINE(kernels_on_unrelated_arrays_are_no_chain) {
  steps_of(t, "cupy_exp__float32", 2, MS);
  expect_no_opportunity(t);
}

WITH_TIMELINE(the_programs_own_kernels_count_where_memory_bounds_them) {
  steps_of(t, "scale(float const*, float*)", 1, 500 * US);
  expect_opportunity(t, "unfused-ops", "memory-bound", LINE, STEPS * 1500 * US);
}

WITH_TIMELINE(and_not_where_arithmetic_does) {
  steps_of(t, "scale(float const*, float*)", 1, 20 * MS);
  expect_no_opportunity(t);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(a_chain_of_elementwise_kernels_needs_one_read_and_one_write),
      TIMELINE_TEST(kernels_on_unrelated_arrays_are_no_chain),
      TIMELINE_TEST(the_programs_own_kernels_count_where_memory_bounds_them),
      TIMELINE_TEST(and_not_where_arithmetic_does),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
