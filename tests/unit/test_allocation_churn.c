#include "tests/unit/support/scene.h"

#define RULE "allocation-churn"
#define BLOCK(n) (0x7f0000000000 + ((uint64_t)(n) << 32))

enum { STEPS = 50, BYTES = 64 << 20, ALLOC_LINE = 10, FREE_LINE = 12 };

static void allocate_in_loop(Timeline *t, CallKind obtain, CallKind release, int steps) {
  for (int i = 0; i < steps; i++) {
    CALL(t, .kind = obtain, .line = ALLOC_LINE, .address = BLOCK(1), .bytes = BYTES + 4096 * i, .cost = MS);
    timeline_launch(t, 11, 0, 3 * MS);
    CALL(t, .kind = release, .line = FREE_LINE, .address = BLOCK(1), .cost = MS);
  }
}

static void allocating_and_freeing_are_one_finding(void **state) {
  allocate_in_loop(*state, KIND_ALLOC_DEVICE, KIND_FREE_DEVICE, STEPS);
  json_t *finding = expect_finding(*state, RULE, "no-pool", ALLOC_LINE, 98 * MS);
  assert_int_equal(related_line(finding, "freed here"), FREE_LINE);
  assert_int_equal(json_array_size(json_object_get(timeline_report(*state), "findings")), 1);
}

static void pinned_memory_gets_its_own_advice(void **state) {
  allocate_in_loop(*state, KIND_ALLOC_PINNED, KIND_FREE_PINNED, STEPS);
  expect_text(expect_finding(*state, RULE, "no-pool", ALLOC_LINE, 98 * MS), "fix", "staging buffer");
}

static void light_mode_finds_it(void **state) {
  timeline_light_mode(*state);
  allocate_in_loop(*state, KIND_ALLOC_DEVICE, KIND_FREE_DEVICE, STEPS);
  expect_text(report_entry(timeline_report(*state), "findings", RULE), "cause", "no-pool");
}

static void each_new_stream_fills_a_pool(void **state) {
  Timeline *t = *state;
  uint32_t empty = timeline_python_stack(t, ALLOC_LINE, PACKAGES "cupy/_creation/basic.py", "empty");
  for (int i = 0; i < STEPS; i++) {
    uint32_t stream = timeline_stream(t, "non-blocking");
    CALL(t, .kind = KIND_STREAM_CREATE, .line = 8, .stream = stream);
    CALL(t, .kind = KIND_ALLOC_DEVICE, .stack = empty, .address = BLOCK(i), .bytes = BYTES, .cost = 2 * MS);
    CALL(t, .kind = KIND_LAUNCH, .line = 11, .stream = stream, .gpu = 3 * MS, .blocks = 2112);
    timeline_sync(t, 12, stream);
  }
  json_t *finding = expect_finding(t, RULE, "pool-per-stream", ALLOC_LINE, 98 * MS);
  expect_text(finding, "fix", "cupy.cuda.Stream");
  assert_int_equal(related_line(finding, "stream created here"), 8);
}

static void use_pool(Timeline *t, int64_t cost) {
  for (int i = 0; i < STEPS; i++) {
    CALL(t, .kind = KIND_ALLOC_POOL, .line = ALLOC_LINE, .object = 1, .address = BLOCK(1), .bytes = BYTES,
         .cost = cost);
    timeline_launch(t, 11, 0, 3 * MS);
    CALL(t, .kind = KIND_FREE_POOL, .line = FREE_LINE, .address = BLOCK(1));
    CALL(t, .kind = KIND_STREAM_SYNC, .line = 13, .cost = cost);
  }
}

static void a_pool_releases_at_each_sync(void **state) {
  use_pool(*state, MS);
  expect_text(expect_finding(*state, RULE, "pool-releases", ALLOC_LINE, 98 * MS), "fix", "ReleaseThreshold");
}

static void a_pool_that_keeps_its_memory_is_fine(void **state) {
  use_pool(*state, 3 * US);
  expect_silence_of(*state, RULE);
}

static void empty_cache(Timeline *t, int rounds) {
  uint32_t empties = timeline_python_stack(t, FREE_LINE, PACKAGES "torch/cuda/memory.py", "empty_cache");
  uint32_t computes = timeline_python_stack(t, ALLOC_LINE, PACKAGES "torch/functional.py", "einsum");
  for (int i = 0; i < rounds; i++) {
    for (int b = 0; b < 8; b++)
      CALL(t, .kind = KIND_ALLOC_DEVICE, .stack = computes, .address = BLOCK(b), .bytes = BYTES, .cost = MS);
    timeline_launch(t, 11, 0, 20 * MS);
    for (int b = 0; b < 8; b++)
      CALL(t, .kind = KIND_FREE_DEVICE, .stack = empties, .address = BLOCK(b), .cost = MS);
  }
}

static void an_emptied_cache_is_blamed_where_it_is_emptied(void **state) {
  empty_cache(*state, 11);
  expect_text(expect_finding(*state, RULE, "emptied-cache", FREE_LINE, 160 * MS), "fix", "empty_cache");
}

static void emptying_the_cache_between_two_phases_is_fine(void **state) {
  empty_cache(*state, 2);
  expect_silence_of(*state, RULE);
}

static void a_plan_owns_its_loads_and_host_time(void **state) {
  Timeline *t = *state;
  uint32_t plans = NATIVE_STACK(t, {"cufftPlan1d", 0, "/usr/lib/libcufft.so.12"}, {"main", ALLOC_LINE, NULL});
  uint32_t destroys =
      NATIVE_STACK(t, {"cufftDestroy", 0, "/usr/lib/libcufft.so.12"}, {"main", FREE_LINE, NULL});
  timeline_sql(t, "INSERT INTO module_images (id, kind, hash) VALUES (1, 'ptx', 5)");
  for (int i = 0; i < STEPS; i++) {
    CALL(t, .kind = KIND_MODULE_LOAD, .stack = plans, .object = 1, .cost = 3 * MS);
    timeline_host(t, 2 * MS);
    CALL(t, .kind = KIND_ALLOC_DEVICE, .stack = plans, .address = BLOCK(1), .bytes = BYTES, .cost = MS);
    timeline_launch(t, 11, 0, 3 * MS);
    CALL(t, .kind = KIND_FREE_DEVICE, .stack = destroys, .address = BLOCK(1), .cost = MS);
  }
  expect_text(expect_finding(t, RULE, "handle-per-call", ALLOC_LINE, 49 * 7 * MS), "fix", "cuFFT plan");
  expect_silence_of(t, "slow-jit");
}

static void a_growing_cache_is_start_up(void **state) {
  Timeline *t = *state;
  for (int i = 0; i < STEPS; i++) {
    CALL(t, .kind = KIND_ALLOC_DEVICE, .line = ALLOC_LINE, .address = BLOCK(i), .bytes = BYTES, .cost = MS);
    timeline_launch(t, 11, 0, MS);
  }
  expect_silence_of(t, RULE);
}

static void buffers_for_streams_that_stay_in_use_are_start_up(void **state) {
  Timeline *t = *state;
  uint32_t streams[8];
  for (size_t i = 0; i < 2 * COUNT_OF(streams); i++) {
    if (i < COUNT_OF(streams)) {
      streams[i] = timeline_stream(t, "non-blocking");
      CALL(t, .kind = KIND_ALLOC_DEVICE, .line = ALLOC_LINE, .address = BLOCK(i), .bytes = BYTES,
           .cost = 10 * MS);
    }
    timeline_launch(t, 11, streams[i % COUNT_OF(streams)], MS);
  }
  expect_silence_of(t, RULE);
}

static void churn_that_ends_after_a_warm_up_is_a_note(void **state) {
  allocate_in_loop(*state, KIND_ALLOC_DEVICE, KIND_FREE_DEVICE, 20);
  for (int i = 0; i < 100; i++) timeline_launch(*state, 11, 0, 3 * MS);
  expect_no_finding_of(*state, RULE);
  assert_non_null(report_entry(timeline_report(*state), "notes", RULE));
}

typedef enum { FREE_THEN_SYNC, SYNC_THEN_FREE, READ_THEN_FREE } Ending;

// A library call with scratch memory that is cheap to obtain.
static void run_algorithm(Timeline *t, int line, Ending ending) {
  CALL(t, .kind = KIND_ALLOC_DEVICE, .line = line, .address = BLOCK(1), .bytes = BYTES, .cost = 50 * US);
  timeline_launch(t, line, 0, 6 * MS);
  if (ending == READ_THEN_FREE)
    CALL(t, .kind = KIND_COPY, .line = line, .bytes = 4, .gpu = US, .flags = COPY_FLAGS(PINNED, DEVICE));
  if (ending != FREE_THEN_SYNC) timeline_sync(t, line, LEGACY_STREAM);
  CALL(t, .kind = KIND_FREE_DEVICE, .line = line, .address = BLOCK(1), .cost = 50 * US);
  if (ending == FREE_THEN_SYNC) timeline_sync(t, line, LEGACY_STREAM);
}

static void alternate_with_host(Timeline *t, Ending ending, int64_t host) {
  for (int i = 0; i < STEPS; i++) {
    timeline_host(t, host);
    run_algorithm(t, ALLOC_LINE, ending);
  }
}

WITH_TIMELINE(a_sync_after_the_free_goes_with_it) {
  alternate_with_host(t, FREE_THEN_SYNC, 4 * MS);
  expect_text(expect_finding(t, RULE, "no-pool", ALLOC_LINE, STEPS * 4 * MS), "fix", "remove the sync");
  expect_silence_of(t, "gpu-idle");
  assert_int_equal(json_array_size(json_object_get(timeline_report(t), "findings")), 1);
}

WITH_TIMELINE(a_sync_before_the_free_goes_with_it) {
  alternate_with_host(t, SYNC_THEN_FREE, 4 * MS);
  expect_finding(t, RULE, "no-pool", ALLOC_LINE, STEPS * 4 * MS);
}

WITH_TIMELINE(cheap_temporaries_without_host_work_are_fine) {
  alternate_with_host(t, FREE_THEN_SYNC, 0);
  expect_quiet(t);
}

WITH_TIMELINE(far_more_host_work_is_not_blamed_on_temporaries) {
  alternate_with_host(t, FREE_THEN_SYNC, 30 * MS);
  expect_finding(t, "gpu-idle", "host-work", ALLOC_LINE, STEPS * 30 * MS);
  expect_no_finding_of(t, RULE);
}

WITH_TIMELINE(a_readback_among_temporaries_is_a_hidden_sync) {
  for (int i = 0; i < STEPS; i++) {
    run_algorithm(t, ALLOC_LINE, FREE_THEN_SYNC);
    timeline_launch(t, 11, 0, MS);
    run_algorithm(t, FREE_LINE, READ_THEN_FREE);
    timeline_host(t, 8 * MS);
  }
  expect_finding(t, "hidden-sync", "readback", FREE_LINE, STEPS * 8 * MS);
  expect_no_finding_of(t, RULE);
}

WITH_TIMELINE(a_temporary_vector_takes_thrusts_other_syncs_with_it) {
  uint32_t transforms =
      NATIVE_STACK(t, {"thrust::transform", 0, "/usr/lib/libalgorithms.so"}, {"main", 11, NULL});
  for (int i = 0; i < STEPS; i++) {
    CALL(t, .kind = KIND_ALLOC_DEVICE, .line = ALLOC_LINE, .address = BLOCK(1), .bytes = BYTES,
         .cost = 50 * US);
    for (int pass = 0; pass < 2; pass++) {
      CALL(t, .kind = KIND_LAUNCH, .stack = transforms, .gpu = 3 * MS);
      CALL(t, .kind = KIND_STREAM_SYNC, .stack = transforms);
    }
    CALL(t, .kind = KIND_FREE_DEVICE, .line = FREE_LINE, .address = BLOCK(1), .cost = 50 * US);
    timeline_host(t, 5 * MS);
  }
  expect_finding(t, RULE, "no-pool", ALLOC_LINE, STEPS * 5 * MS);
}

WITH_TIMELINE(a_thrust_sync_that_no_free_hides_is_a_hidden_sync) {
  uint32_t fills = NATIVE_STACK(t, {"thrust::fill", 0, "/usr/lib/libalgorithms.so"}, {"main", 11, NULL});
  for (int i = 0; i < STEPS; i++) {
    run_algorithm(t, ALLOC_LINE, READ_THEN_FREE);
    CALL(t, .kind = KIND_LAUNCH, .stack = fills, .gpu = 8 * MS);
    CALL(t, .kind = KIND_STREAM_SYNC, .stack = fills);
    timeline_host(t, 6 * MS);
  }
  expect_finding(t, "hidden-sync", "explicit-sync", 11, STEPS * 6 * MS);
  expect_no_finding_of(t, RULE);
}

static void keep_allocating(Timeline *t) {
  for (int i = 0; i < 4 * STEPS; i++) {
    CALL(t, .kind = KIND_ALLOC_DEVICE, .line = ALLOC_LINE, .address = BLOCK(i), .bytes = BYTES,
         .cost = 2 * MS);
    timeline_launch(t, 11, 0, MS);
  }
}

WITH_TIMELINE(memory_that_grows_in_every_step_is_a_finding) {
  keep_allocating(t);
  expect_finding(t, RULE, "keeps-growing", ALLOC_LINE, 200 * MS);
}

WITH_TIMELINE(memory_that_grows_before_the_main_work_is_not) {
  keep_allocating(t);
  for (int i = 0; i < 4 * STEPS; i++) timeline_launch(t, 20, 0, 4 * MS);
  expect_silence_of(t, RULE);
}

WITH_TIMELINE(a_plan_that_allocates_nothing_is_found_by_its_modules) {
  uint32_t plans = NATIVE_STACK(t, {"cufftPlan2d", 0, "/usr/lib/libcufft.so.12"}, {"main", ALLOC_LINE, NULL});
  uint32_t destroys =
      NATIVE_STACK(t, {"cufftDestroy", 0, "/usr/lib/libcufft.so.12"}, {"main", FREE_LINE, NULL});
  for (int i = 0; i < STEPS; i++) {
    CALL(t, .kind = KIND_MODULE_LOAD, .stack = plans, .object = 1, .cost = 3 * MS);
    timeline_launch(t, 11, 0, MS);
    CALL(t, .kind = KIND_MODULE_UNLOAD, .stack = destroys, .object = 1, .cost = MS);
  }
  assert_int_equal(
      related_line(expect_finding(t, RULE, "handle-per-call", ALLOC_LINE, STEPS * 3 * MS), "freed here"),
      FREE_LINE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(allocating_and_freeing_are_one_finding),
      TIMELINE_TEST(pinned_memory_gets_its_own_advice),
      TIMELINE_TEST(light_mode_finds_it),
      TIMELINE_TEST(each_new_stream_fills_a_pool),
      TIMELINE_TEST(a_pool_releases_at_each_sync),
      TIMELINE_TEST(a_pool_that_keeps_its_memory_is_fine),
      TIMELINE_TEST(an_emptied_cache_is_blamed_where_it_is_emptied),
      TIMELINE_TEST(emptying_the_cache_between_two_phases_is_fine),
      TIMELINE_TEST(a_plan_owns_its_loads_and_host_time),
      TIMELINE_TEST(a_growing_cache_is_start_up),
      TIMELINE_TEST(buffers_for_streams_that_stay_in_use_are_start_up),
      TIMELINE_TEST(churn_that_ends_after_a_warm_up_is_a_note),
      TIMELINE_TEST(a_sync_after_the_free_goes_with_it),
      TIMELINE_TEST(a_sync_before_the_free_goes_with_it),
      TIMELINE_TEST(cheap_temporaries_without_host_work_are_fine),
      TIMELINE_TEST(far_more_host_work_is_not_blamed_on_temporaries),
      TIMELINE_TEST(a_readback_among_temporaries_is_a_hidden_sync),
      TIMELINE_TEST(a_temporary_vector_takes_thrusts_other_syncs_with_it),
      TIMELINE_TEST(a_thrust_sync_that_no_free_hides_is_a_hidden_sync),
      TIMELINE_TEST(memory_that_grows_in_every_step_is_a_finding),
      TIMELINE_TEST(memory_that_grows_before_the_main_work_is_not),
      TIMELINE_TEST(a_plan_that_allocates_nothing_is_found_by_its_modules),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
