#include "analyzer/software/signature.h"
#include "analyzer/util/memory.h"
#include "tests/unit/support/unit.h"

static void reads_each_parameter(void **state) {
  (void)state;
  // o: opaque, n: number, w: pointer, r: const pointer
  static const char *const CASES[][2] = {
      {"count(int const*, int, int*)", "rnw"},
      {"f(float* const, float const* restrict, float const**, float* const*)", "wrwr"},
      {"void (anonymous namespace)::f<int, (bool)1>(Pair<int, float*>, double*)", "ow"},
      {"void each<main::{lambda(int, int)#1}>(main::{lambda(int, int)#1}, unsigned long)", "on"},
      {"f(Span<float const>, Span<float>, Zip<float*, float const*>)", "roo"},
      {"triton_kernel", ""},
      {"f()", ""},
      {"f(A<(1)>(2)>, int*)", ""},
      {"int*))", ""},
      {"", ""},
  };
  for (size_t i = 0; i < COUNT_OF(CASES); i++) {
    Signature signature = signature_parse(CASES[i][0]);
    char kinds[MAX_PARAMETERS + 1] = "";
    for (size_t at = 0; at < signature.count; at++) kinds[at] = "onwr"[signature.parameters[at].kind];
    assert_string_equal(kinds, CASES[i][1]);
  }
}

static void knows_element_sizes_and_volatile(void **state) {
  (void)state;
  Signature signature = signature_parse("f(double const*, Cell*, int volatile*)");
  assert_int_equal(signature.parameters[0].element_bytes, 8);
  assert_int_equal(signature.parameters[1].element_bytes, 0);
  assert_true(signature.has_const_pointer && signature.has_volatile_pointer);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(reads_each_parameter),
      cmocka_unit_test(knows_element_sizes_and_volatile),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
