#include "analyzer/util/fields.h"
#include "tests/unit/support/scene.h"

#define BLOCK(n) (UINT64_C(0x7f0000000000) + ((uint64_t)(n) << 32))
#define GIB (UINT64_C(1) << 30)

enum { STEPS = 30, MODEL_LINE = 5, LINE = 10, SCRATCH = 1000 };

// The GPU has 80 GiB, and the model takes 20. The first `growing` steps each keep a new block.
static void steps_of(Timeline *t, uint64_t bytes, int growing) {
  CALL(t, .kind = KIND_ALLOC_DEVICE, .line = MODEL_LINE, .address = BLOCK(0), .bytes = 20 * GIB);
  timeline_sql(t, "UPDATE devices SET memory_bytes = %lld", (long long)(80 * GIB));
  for (int step = 1; step <= STEPS; step++) {
    CALL(t, .kind = KIND_ALLOC_POOL, .line = LINE - 1, .address = BLOCK(SCRATCH), .bytes = 2 * GIB);
    if (step <= growing)
      CALL(t, .kind = KIND_ALLOC_DEVICE, .line = LINE, .address = BLOCK(step), .bytes = bytes);
    timeline_launch(t, LINE + 1, 0, 5 * MS);
    CALL(t, .kind = KIND_FREE_POOL, .line = LINE + 2, .address = BLOCK(SCRATCH));
  }
}

static json_t *failing_to_get(Timeline *t, uint64_t bytes, bool goes_on) {
  steps_of(t, GIB, 2);
  CALL(t, .kind = KIND_ALLOC_DEVICE, .line = 20, .bytes = bytes, .result = 2);
  if (goes_on) timeline_launch(t, 21, 0, MS);
  return report_entry(timeline_report(t), "notes", "memory-use");
}

WITH_TIMELINE(a_leak_is_at_its_line_with_the_step_that_runs_out) {
  steps_of(t, GIB, STEPS);
  json_t *evidence = field(expect_finding(t, "memory-use", "leak", LINE, 0), "evidence");
  assert_float_equal(number_at(evidence, "bytes_each_step"), GIB, 1e3);
  assert_in_range(field_int(evidence, "runs_out_in_step"), 58, 61);
}

WITH_TIMELINE(a_slow_leak_is_a_note_that_is_always_shown) {
  steps_of(t, 1 << 20, STEPS);
  expect_quiet(t);
  assert_true(field_true(report_entry(timeline_report(t), "notes", "memory-use"), "always_shown"));
}

WITH_TIMELINE(a_cache_that_reaches_its_size_is_no_leak) {
  steps_of(t, GIB, STEPS / 2);
  expect_silence_of(t, "memory-use");
}

WITH_TIMELINE(the_peak_has_its_holders) {
  steps_of(t, GIB, 3);
  json_t *memory = field(timeline_report(t), "memory"), *second = json_array_get(field(memory, "holders"), 1);
  assert_int_equal(field_int(memory, "peak_bytes"), 25 * GIB);
  assert_int_equal(field_int(field(second, "location"), "line"), LINE);
  assert_int_equal(field_int(second, "blocks"), 3);
}

WITH_TIMELINE(a_failed_allocation_says_who_holds_the_memory) {
  json_t *note = failing_to_get(t, 60 * GIB, false);
  assert_int_equal(related_line(note, "holds 20 GiB in 1 block"), MODEL_LINE);
  expect_text(note, "fix", "Ask for less");
}

WITH_TIMELINE(what_this_process_cannot_account_for_is_anothers) {
  expect_text(failing_to_get(t, GIB, false), "summary", "at least 57 GiB was taken otherwise");
}

WITH_TIMELINE(a_failure_that_the_program_gets_over_is_none) {
  assert_null(failing_to_get(t, 60 * GIB, true));
}

WITH_TIMELINE(nor_is_one_after_which_less_is_asked_for) {
  steps_of(t, GIB, 2);
  CALL(t, .kind = KIND_ALLOC_DEVICE, .line = 20, .bytes = 60 * GIB, .result = 2);
  CALL(t, .kind = KIND_ALLOC_DEVICE, .line = 20, .bytes = GIB, .address = BLOCK(100));
  expect_silence_of(t, "memory-use");
}

WITH_TIMELINE(what_the_allocator_gave_back_is_not_cached) {
  timeline_sql(t, "INSERT INTO memory_levels VALUES (%lld, 0, NULL, %lld, %lld)", (long long)TIMELINE_ORIGIN,
               (long long)(21 * GIB), (long long)(70 * GIB));
  expect_text(failing_to_get(t, 60 * GIB, false), "summary",
              "Live tensors took 21 GiB, and 1 GiB was cached");
}

WITH_TIMELINE(buffers_that_are_all_freed_after_the_loop_get_only_a_note) {
  steps_of(t, GIB, STEPS);
  for (int step = 1; step <= STEPS; step++)
    CALL(t, .kind = KIND_FREE_DEVICE, .line = 30, .address = BLOCK(step));
  expect_text(report_entry(timeline_report(t), "notes", "memory-use"), "fix", "frees it all after the loop");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(a_leak_is_at_its_line_with_the_step_that_runs_out),
      TIMELINE_TEST(a_slow_leak_is_a_note_that_is_always_shown),
      TIMELINE_TEST(a_cache_that_reaches_its_size_is_no_leak),
      TIMELINE_TEST(the_peak_has_its_holders),
      TIMELINE_TEST(a_failed_allocation_says_who_holds_the_memory),
      TIMELINE_TEST(what_this_process_cannot_account_for_is_anothers),
      TIMELINE_TEST(a_failure_that_the_program_gets_over_is_none),
      TIMELINE_TEST(nor_is_one_after_which_less_is_asked_for),
      TIMELINE_TEST(what_the_allocator_gave_back_is_not_cached),
      TIMELINE_TEST(buffers_that_are_all_freed_after_the_loop_get_only_a_note),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
