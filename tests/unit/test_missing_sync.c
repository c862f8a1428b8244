#include <string.h>

#include "record.h"
#include "tests/unit/support/scene.h"

#define RULE "missing-sync"

#define BUFFER UINT64_C(0x7f0000000000)
#define OTHER (BUFFER + (1 << 30))
#define PINNED (OTHER + (1 << 30))
#define KERNEL(t, at, on, name, ...) \
  CALL(t, .kind = KIND_LAUNCH, .line = at, .stream = on, .gpu = MS, .kernel = name, WORDS(__VA_ARGS__))

#define ELEMENTWISE                                                                            \
  "void at::native::vectorized_elementwise_kernel<4, Add, std::array<char*, 2ul> >(int, Add, " \
  "std::array<char*, 2ul>)"

enum { A = LEGACY_STREAM + 1, B, BYTES = 1 << 20, ALLOCATED = 5, WRITES = 10, READS = 20 };

// Two non-blocking streams, and three buffers that have been filled.
static Timeline *begin_in(Timeline *t, uint32_t allocating_stack) {
  timeline_stream(t, "non-blocking");
  timeline_stream(t, "non-blocking");
  CALL(t, .kind = KIND_ALLOC_PINNED, .line = ALLOCATED, .address = PINNED, .bytes = BYTES);
  for (uint64_t address = BUFFER; address <= OTHER; address += OTHER - BUFFER) {
    CALL(t, .kind = KIND_ALLOC_DEVICE, .line = ALLOCATED, .stack = allocating_stack, .address = address,
         .bytes = BYTES);
    CALL(t, .kind = KIND_MEMSET, .line = 6, .address = address, .bytes = BYTES, .gpu = US);
  }
  timeline_sync(t, 7, 0);
  return t;
}

static Timeline *begin(Timeline *t) { return begin_in(t, 0); }

static Timeline *begin_in_pool(Timeline *t) {
  return begin_in(t, timeline_python_stack(t, ALLOCATED, PACKAGES "torch/_tensor.py", "to"));
}

static Made upload(Timeline *t, uint32_t stream, uint64_t offset, uint64_t bytes) {
  return CALL(t, .kind = KIND_COPY, .line = WRITES, .stream = stream, .address = BUFFER + offset,
              .source = PINNED + offset, .bytes = bytes, .flags = COPY_FLAGS(DEVICE, PINNED), .gpu = MS);
}

static void consume(Timeline *t, uint32_t stream, uint64_t offset) {
  KERNEL(t, READS, stream, "consume(float const*, float*)", POINTER(0, BUFFER + offset), POINTER(1, OTHER));
}

static json_t *expect_race(Timeline *t, const char *cause) {
  json_t *finding = expect_finding(t, RULE, cause, WRITES, 0);
  assert_int_equal(related_line(finding, "the other side"), READS);
  assert_int_equal(related_line(finding, "allocated here"), ALLOCATED);
  return finding;
}

static void a_kernel_reads_while_a_copy_writes(void **state) {
  Timeline *t = begin(*state);
  upload(t, A, 0, BYTES);
  consume(t, B, 0);
  json_t *evidence = json_object_get(expect_race(t, "read-before-write"), "evidence");
  assert_true(number_at(evidence, "second_start_at_s") < number_at(evidence, "first_end_at_s"));
}

static void another_threads_kernel_runs_before_the_copy(void **state) {
  Timeline *t = begin(*state);
  timeline_launch(t, 9, A, 10 * MS);
  upload(t, A, 0, BYTES);
  timeline_thread(t, MAIN_THREAD + 1);
  consume(t, B, 0);
  expect_race(t, "read-before-write");
}

static void the_legacy_stream_does_not_order_a_non_blocking_one(void **state) {
  Timeline *t = begin(*state);
  CALL(t, .kind = KIND_MEMSET, .line = WRITES, .address = BUFFER, .bytes = BYTES, .gpu = MS);
  consume(t, B, 0);
  expect_text(expect_race(t, "read-before-write"), "summary", "default stream");
}

static void pinned_memory_is_overwritten_while_it_is_uploaded(void **state) {
  Timeline *t = begin(*state);
  CALL(t, .kind = KIND_COPY, .line = READS, .stream = A, .address = BUFFER, .source = PINNED, .bytes = BYTES,
       .gpu = MS);
  CALL(t, .kind = KIND_COPY, .line = WRITES, .stream = B, .address = PINNED + 8, .source = OTHER, .bytes = 8,
       .gpu = MS);
  expect_race(t, "overwritten-in-use");
}

static void a_copy_and_a_memset_both_write(void **state) {
  Timeline *t = begin(*state);
  upload(t, A, 0, BYTES);
  CALL(t, .kind = KIND_MEMSET, .line = READS, .stream = B, .address = BUFFER, .bytes = 16, .gpu = MS);
  expect_race(t, "write-after-write");
}

static void two_kernels_race_whatever_their_frame_numbers(void **state) {
  Timeline *t = begin(*state);
  for (int frame = 0; frame < 4; frame++) {
    KERNEL(t, WRITES, A, "produce(float*, int)", POINTER(0, BUFFER), NUMBER(1, frame));
    consume(t, B, 0);
    timeline_sync(t, 30, 0);
  }
  assert_int_equal(number_at(expect_race(t, "read-before-write"), "count"), 4);
}

static void a_pointer_inside_a_struct_counts(void **state) {
  Timeline *t = begin(*state);
  upload(t, A, 0, BYTES);
  KERNEL(t, READS, B, "step(Job)", BUFFER | ARGUMENT_IN_STRUCT, OTHER | ARGUMENT_IN_STRUCT);
  expect_race(t, "read-before-write");
}

static void a_kernel_without_a_signature_writes_what_was_fresh(void **state) {
  Timeline *t = begin(*state);
  CALL(t, .kind = KIND_ALLOC_DEVICE, .line = ALLOCATED, .address = BUFFER, .bytes = BYTES);
  KERNEL(t, WRITES, A, "produce", POINTER(0, OTHER), POINTER(1, BUFFER));
  KERNEL(t, READS, B, "consume", POINTER(0, BUFFER), POINTER(1, PINNED));
  expect_race(t, "read-before-write");
}

static void a_graph_reads_while_a_copy_writes(void **state) {
  Timeline *t = begin(*state);
  timeline_sql(t,
               "INSERT INTO graph_contents VALUES (1, 1, 1); INSERT INTO graph_nodes (contents_id, node, "
               "kind, stack_id,"
               " address, source, bytes) VALUES (1, 0, 'copy', %u, %llu, %llu, 64)",
               timeline_stack(t, 8), OTHER, BUFFER);
  upload(t, A, 0, BYTES);
  CALL(t, .kind = KIND_GRAPH_LAUNCH, .line = READS, .stream = B, .object = 1, .detail = 1, .gpu = MS);
  assert_int_equal(related_line(expect_race(t, "read-before-write"), "the other node was captured here"), 8);
}

static void a_pool_hands_out_a_block_that_another_stream_reads(void **state) {
  Timeline *t = begin_in_pool(*state);
  KERNEL(t, READS, B, ELEMENTWISE, POINTER(2, OTHER), POINTER(2, BUFFER + 512));
  KERNEL(t, WRITES, A, ELEMENTWISE, POINTER(2, BUFFER + 512), POINTER(2, BUFFER + 4096));
  expect_race(t, "overwritten-in-use");
}

static void reuse_block(Timeline *t, uint32_t freeing_stream) {
  CALL(t, .kind = KIND_ALLOC_POOL, .line = ALLOCATED, .stream = B, .address = BUFFER, .bytes = BYTES);
  consume(t, B, 0);
  CALL(t, .kind = KIND_FREE_POOL, .line = 21, .stream = freeing_stream, .address = BUFFER);
  CALL(t, .kind = KIND_ALLOC_POOL, .line = ALLOCATED, .stream = A, .address = BUFFER, .bytes = BYTES);
  upload(t, A, 0, BYTES);
}

static void a_block_is_freed_on_the_wrong_stream(void **state) {
  reuse_block(begin(*state), A);
  expect_race(*state, "reused-block");
}

static void a_block_that_is_freed_in_order_may_be_reused(void **state) {
  reuse_block(begin(*state), B);
  expect_silence_of(*state, RULE);
}

static void a_pair_that_did_not_overlap_is_a_note_with_its_margin(void **state) {
  Timeline *t = begin(*state);
  upload(t, A, 0, BYTES);
  timeline_host(t, 3 * MS);
  consume(t, B, 0);
  expect_no_finding_of(t, RULE);
  json_t *note = report_entry(timeline_report(t), "notes", RULE);
  assert_true(json_is_true(json_object_get(note, "always_shown")));
  assert_float_equal(number_at(json_object_get(note, "evidence"), "closest_margin_s"), 0.002, 1e-4);
}

static void order_by_event(Timeline *t) {
  CALL(t, .kind = KIND_EVENT_RECORD, .line = 11, .stream = A, .object = 1);
  CALL(t, .kind = KIND_STREAM_WAIT_EVENT, .line = 12, .stream = B, .object = 1);
}

static void order_by_query(Timeline *t) {
  timeline_host(t, 2 * MS);
  CALL(t, .kind = KIND_STREAM_QUERY, .line = 11, .stream = A);
}

static void order_by_host_function(Timeline *t) {
  timeline_wait_until(t, CALL(t, .kind = KIND_CALLBACK, .line = 11, .stream = A, .gpu = US).gpu.end, 0);
}

static void order_by_another_thread(Timeline *t) {
  timeline_thread(t, MAIN_THREAD + 1);
  int64_t done = timeline_sync(t, 11, A).host.end;
  timeline_thread(t, MAIN_THREAD);
  timeline_wait_until(t, done, 0);
}

static void order_by_blocking_copy(Timeline *t) {
  CALL(t, .kind = KIND_COPY, .line = 11, .stream = A, .flags = COPY_FLAGS(PAGEABLE, DEVICE), .gpu = US);
}

static void order_by_value(Timeline *t) {
  CALL(t, .kind = KIND_STREAM_WRITE, .line = 11, .stream = A, .address = OTHER);
  CALL(t, .kind = KIND_STREAM_WAIT_VALUE, .line = 12, .stream = B, .address = OTHER);
  timeline_launch(t, 13, B, 2 * MS);
}

static void order_by_collective(Timeline *t) {
  CALL(t, .kind = KIND_LAUNCH, .line = 12, .stream = B,
       .kernel = "ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)", .gpu = 2 * MS);
}

static void ordered_work_is_fine(void **state) {
  (void)state;
  void (*const orders[])(Timeline *) = {
      order_by_event,         order_by_query, order_by_host_function, order_by_another_thread,
      order_by_blocking_copy, order_by_value, order_by_collective};
  for (size_t i = 0; i < COUNT_OF(orders); i++) {
    Timeline *t = begin(timeline_new());
    upload(t, A, 0, BYTES);
    orders[i](t);
    consume(t, B, 0);
    expect_silence_of(t, RULE);
    timeline_free(t);
  }
}

static void a_query_that_fails_orders_nothing(void **state) {
  Timeline *t = begin(*state);
  upload(t, A, 0, BYTES);
  CALL(t, .kind = KIND_STREAM_QUERY, .line = 11, .stream = A);
  consume(t, B, 0);
  expect_race(t, "read-before-write");
}

static void the_legacy_stream_orders_a_blocking_one(void **state) {
  Timeline *t = begin(*state);
  upload(t, LEGACY_STREAM, 0, BYTES);
  consume(t, timeline_stream(t, "blocking"), 0);
  expect_silence_of(t, RULE);
}

static void shared_reads_are_fine(void **state) {
  Timeline *t = begin(*state);
  consume(t, A, 0);
  KERNEL(t, 21, B, "other(float const*, float*)", POINTER(0, BUFFER), POINTER(1, PINNED));
  KERNEL(t, 22, LEGACY_STREAM, "gemm", POINTER(0, BUFFER), POINTER(1, OTHER + 4096));
  expect_silence_of(t, RULE);
}

static void chunks_given_as_pointers_are_fine(void **state) {
  Timeline *t = begin(*state);
  for (uint64_t chunk = 0; chunk < 4; chunk++) {
    uint64_t from = chunk * BYTES / 4;
    upload(t, A + chunk % 2, from, BYTES / 4);
    KERNEL(t, READS, A + chunk % 2, "scale(float*, float*)", POINTER(0, BUFFER + from),
           POINTER(1, BUFFER + from + BYTES / 4));
  }
  expect_silence_of(t, RULE);
}

static void work_in_chunks_by_offset(Timeline *t) {
  for (uint64_t chunk = 0; chunk < 8; chunk++) {
    uint64_t offset = chunk * BYTES / 8 / sizeof(float);
    upload(t, A + chunk % 2, chunk * BYTES / 8, BYTES / 8);
    KERNEL(t, READS, A + chunk % 2, "scale(float*, int)", POINTER(0, BUFFER), NUMBER(1, offset));
    KERNEL(t, 21, A + chunk % 2, "sum(float const*, int)", POINTER(0, BUFFER), NUMBER(1, offset));
  }
  expect_silence_of(t, RULE);
}

static void chunks_given_as_offsets_are_fine(void **state) { work_in_chunks_by_offset(begin(*state)); }
static void chunks_of_a_pooled_array_are_fine(void **state) {
  work_in_chunks_by_offset(begin_in_pool(*state));
}

static void chunks_given_by_index_are_fine(void **state) {
  Timeline *t = begin(*state);
  for (int chunk = 0; chunk < 4; chunk++) {
    KERNEL(t, WRITES, A + chunk % 2, "fill(float*, int)", POINTER(0, BUFFER), NUMBER(1, chunk));
    KERNEL(t, READS, A + chunk % 2, "sum(float const*, int)", POINTER(0, BUFFER), NUMBER(1, chunk));
  }
  expect_silence_of(t, RULE);
}

static void an_interior_beside_its_halo_and_border_is_fine(void **state) {
  Timeline *t = begin(*state);
  KERNEL(t, READS, A, "interior(float const*, float*)", POINTER(0, BUFFER), POINTER(1, OTHER));
  KERNEL(t, 21, B, "border(float const*, float*)", POINTER(0, BUFFER), POINTER(1, OTHER));
  upload(t, B, 0, 4096);
  expect_silence_of(t, RULE);
}

static void columns_of_one_matrix_are_fine(void **state) {
  Timeline *t = begin(*state);
  timeline_sql(t, "INSERT INTO pitches VALUES (1, 512, 64, 1024, 1024)");
  for (uint32_t half = 0; half < 2; half++)
    CALL(t, .kind = KIND_COPY, .line = WRITES, .stream = A + half, .address = BUFFER + 512 * half,
         .source = PINNED, .bytes = 512 * 64, .detail = 1, .gpu = MS);
  expect_silence_of(t, RULE);
}

#define REDUCE "void at::native::reduce_kernel<512, 1, ReduceOp>(ReduceOp)"

static void leftovers_in_pytorchs_large_structs_are_ignored(void **state) {
  Timeline *t = begin_in_pool(*state);
  const char *kernels[] = {REDUCE, "void at::native::elementwise_kernel<128, 2, F>(F)",
                           "void at::native::cat<int>(Tensors)"};
  for (size_t i = 0; i < COUNT_OF(kernels); i++) {
    upload(t, A, 0, BYTES);
    KERNEL(t, READS, B, kernels[i], BUFFER, OTHER, OTHER + 512);
  }
  timeline_sql(t, "UPDATE kernel_functions SET parameter_sizes = '[1048]'");
  expect_silence_of(t, RULE);
}

static void a_reductions_input_is_found_before_its_scratch(void **state) {
  Timeline *t = begin_in_pool(*state);
  upload(t, A, 0, BYTES);
  CALL(t, .kind = KIND_MEMSET, .line = READS, .stream = B, .address = OTHER + 1024, .bytes = 4, .gpu = US);
  KERNEL(t, READS, B, REDUCE, PINNED, BUFFER, OTHER, OTHER + 512, OTHER + 1024);
  expect_race(t, "read-before-write");
}

static void light_mode_does_not_check(void **state) {
  timeline_light_mode(*state);
  Timeline *t = begin(*state);
  upload(t, A, 0, BYTES);
  consume(t, B, 0);
  assert_non_null(report_entry(timeline_report(t), "not_checked", RULE));
}

static void a_constant_beside_a_frame_number_is_no_offset(void **state) {
  Timeline *t = begin(*state);
  for (int frame = 0; frame < 8; frame++) {
    KERNEL(t, WRITES, A, "produce(float*, int, int)", POINTER(0, BUFFER), NUMBER(1, frame), NUMBER(2, 5000));
    if (frame) consume(t, B, 0);
    timeline_sync(t, 30, 0);
  }
  assert_int_equal(number_at(expect_race(t, "read-before-write"), "count"), 7);
}

static void two_arrays_may_share_one_allocation(void **state) {
  Timeline *t = begin(*state);
  upload(t, A, 0, BYTES / 2);
  KERNEL(t, READS, B, "consume(float const*, float*)", POINTER(0, BUFFER), POINTER(1, BUFFER + BYTES / 2));
  expect_race(t, "read-before-write");
}

// Returns when it ends.
static int64_t pause_recording(Timeline *t) {
  timeline_end_window(t, 0);
  timeline_host(t, 100 * US);
  return timeline_now(t);
}

static void a_pause_may_hide_the_wait(void **state) {
  Timeline *t = begin(*state);
  upload(t, A, 0, BYTES);
  int64_t resumed = pause_recording(t);
  consume(t, B, 0);
  timeline_end_window(t, resumed);
  expect_silence_of(t, RULE);
}

static void a_race_after_a_pause_is_found(void **state) {
  Timeline *t = begin(*state);
  int64_t resumed = pause_recording(t);
  upload(t, A, 0, BYTES);
  consume(t, B, 0);
  timeline_end_window(t, resumed);
  expect_race(t, "read-before-write");
}

static void memory_may_be_filled_during_a_pause(void **state) {
  Timeline *t = begin(*state);
  CALL(t, .kind = KIND_ALLOC_DEVICE, .line = ALLOCATED, .address = BUFFER, .bytes = BYTES);
  int64_t resumed = pause_recording(t);
  KERNEL(t, WRITES, A, "one", POINTER(0, OTHER), POINTER(1, BUFFER));
  KERNEL(t, READS, B, "other", POINTER(0, BUFFER), POINTER(1, PINNED));
  timeline_end_window(t, resumed);
  expect_silence_of(t, RULE);
}

static void only_the_races_in_the_scope_are_counted(void **state) {
  Timeline *t = begin(*state);
  for (int frame = 0; frame < 400; frame++) {
    timeline_host(t, (frame + 1) * 10 * MS - timeline_now(t));
    upload(t, A, 0, BYTES);
    consume(t, B, 0);
    timeline_sync(t, 30, 0);
  }
  timeline_report_with(t, (AnalysisOptions){.from_s = 3.005, .to_s = 3.305});
  json_t *finding = expect_race(t, "read-before-write");
  assert_int_equal(number_at(finding, "count"), 30);
  expect_text(finding, "summary", "30 times");
  assert_true(number_at(json_object_get(finding, "evidence"), "first_start_at_s") > 3);
}

static void a_write_that_is_inferred_says_so(void **state) {
  Timeline *t = begin(*state);
  KERNEL(t, WRITES, A, "apply(float*, float*)", POINTER(0, BUFFER), POINTER(1, PINNED));
  consume(t, B, 0);
  json_t *finding = expect_race(t, "read-before-write");
  expect_text(finding, "summary", "may write");
  expect_text(finding, "summary", "inferred: apply takes");
  expect_text(finding, "fix", "declare that parameter const");
}

static void const_is_no_cure_beside_a_copy_that_writes(void **state) {
  Timeline *t = begin(*state);
  upload(t, A, 0, BYTES);
  KERNEL(t, READS, B, "apply(float*, float*)", POINTER(0, BUFFER), POINTER(1, OTHER));
  assert_null(strstr(text_at(expect_race(t, "read-before-write"), "fix"), "const"));
}

static void two_kernels_may_add_to_one_small_histogram(void **state) {
  Timeline *t = begin(*state);
  CALL(t, .kind = KIND_ALLOC_DEVICE, .line = ALLOCATED, .address = BUFFER, .bytes = 4096);
  KERNEL(t, WRITES, A, "count_left(float const*, int*)", POINTER(0, OTHER), POINTER(1, BUFFER));
  KERNEL(t, READS, B, "count_right(float const*, int*)", POINTER(0, OTHER), POINTER(1, BUFFER));
  expect_silence_of(t, RULE);
}

static uint32_t inside_cudnn(Timeline *t) {
  return NATIVE_STACK(t, {"run", 0, PACKAGES "nvidia/cudnn/lib/libcudnn_graph.so.9"},
                      {"at::native::cudnn_batch_norm()", 0, PACKAGES "torch/lib/libtorch_cuda.so"},
                      {"main", WRITES, NULL});
}

static void clear_then_use(Timeline *t, uint32_t stack) {
  CALL(t, .kind = KIND_MEMSET, .stack = stack, .stream = A, .address = BUFFER, .bytes = BYTES, .gpu = MS);
  CALL(t, .kind = KIND_LAUNCH, .stack = stack, .stream = B, .gpu = MS, .kernel = "normalize(float const*)",
       .words = (uint64_t[]){POINTER(0, BUFFER)}, .word_count = 1);
}

static void what_a_library_does_in_its_own_memory_is_not_the_users_race(void **state) {
  uint32_t stack = inside_cudnn(*state);
  clear_then_use(begin_in(*state, stack), stack);
  expect_silence_of(*state, RULE);
}

static void the_same_in_the_users_memory_is(void **state) {
  clear_then_use(begin_in_pool(*state), inside_cudnn(*state));
  expect_finding(*state, RULE, "read-before-write", WRITES, 0);
}

static void the_users_own_work_races_in_memory_from_a_library(void **state) {
  Timeline *t = begin_in(
      *state, NATIVE_STACK(*state, {"ncclMemAlloc", 0, "/usr/lib/libnccl.so.2"}, {"main", ALLOCATED, NULL}));
  upload(t, A, 0, BYTES);
  consume(t, B, 0);
  expect_race(t, "read-before-write");
}

// Makes the copy end a little after its call has returned, and starts a reader after `pause`.
static void stage_then_read(Timeline *t, int64_t pause) {
  Made copy = CALL(t, .kind = KIND_COPY, .line = WRITES, .address = BUFFER, .source = 4096, .bytes = BYTES,
                   .flags = COPY_FLAGS(DEVICE, PAGEABLE) | CALL_SYNCHRONOUS, .gpu = MS);
  timeline_sql(t, "UPDATE gpu_times SET duration_ns = duration_ns + %lld WHERE start_ns = %lld",
               (long long)(30 * US), (long long)(TIMELINE_ORIGIN + copy.gpu.start));
  timeline_host(t, pause);
  consume(t, B, 0);
}

static void a_pageable_copy_has_not_landed_when_its_call_returns(void **state) {
  stage_then_read(begin(*state), 0);
  expect_text(expect_race(*state, "read-before-write"), "fix", "may return before its data has landed");
}

static void a_pageable_copy_that_landed_in_time_is_left_alone(void **state) {
  stage_then_read(begin(*state), 100 * US);
  expect_silence_of(*state, RULE);
}

static void a_memset_of_pinned_memory_blocks(void **state) {
  Timeline *t = begin(*state);
  CALL(t, .kind = KIND_MEMSET, .line = WRITES, .address = PINNED, .bytes = BYTES, .gpu = US, .cost = MS,
       .flags = COPY_FLAGS(PINNED, UNKNOWN) | CALL_SYNCHRONOUS);
  upload(t, A, 0, BYTES);
  expect_silence_of(t, RULE);
}

static void a_copy_between_host_buffers_blocks(void **state) {
  Timeline *t = begin(*state);
  CALL(t, .kind = KIND_COPY, .line = WRITES, .stream = B, .address = PINNED, .source = PINNED + BYTES / 2,
       .bytes = BYTES / 2, .gpu = US, .cost = MS, .flags = COPY_FLAGS(PINNED, PINNED));
  upload(t, A, 0, BYTES);
  expect_silence_of(t, RULE);
}

static void freeing_a_pools_memory_orders_nothing(void **state) {
  Timeline *t = begin(*state);
  CALL(t, .kind = KIND_ALLOC_POOL, .line = 8, .stream = B, .address = PINNED + BYTES, .bytes = BYTES);
  upload(t, A, 0, BYTES);
  timeline_host(t, 5 * MS);
  CALL(t, .kind = KIND_FREE_DEVICE, .line = 9, .address = PINNED + BYTES);
  consume(t, B, 0);
  assert_non_null(report_entry(timeline_report(t), "notes", RULE));
}

static void a_driver_that_hides_parameters_leaves_kernels_unchecked(void **state) {
  Timeline *t = begin(*state);
  upload(t, A, 0, BYTES);
  CALL(t, .kind = KIND_LAUNCH, .line = READS, .stream = B, .gpu = MS, .flags = CALL_ARGUMENTS_CUT);
  timeline_sql(t, "UPDATE kernel_functions SET parameter_sizes = NULL");
  expect_text(report_entry(timeline_report(t), "not_checked", RULE), "reason", "CUDA 12.4");
}

static void an_edited_graph_is_unchecked(void **state) {
  Timeline *t = begin(*state);
  upload(t, A, 0, BYTES);
  CALL(t, .kind = KIND_GRAPH_LAUNCH, .line = READS, .stream = B, .gpu = MS, .flags = CALL_CONTENTS_STALE);
  expect_text(report_entry(timeline_report(t), "not_checked", RULE), "reason", "edited graph");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(a_kernel_reads_while_a_copy_writes),
      TIMELINE_TEST(another_threads_kernel_runs_before_the_copy),
      TIMELINE_TEST(the_legacy_stream_does_not_order_a_non_blocking_one),
      TIMELINE_TEST(pinned_memory_is_overwritten_while_it_is_uploaded),
      TIMELINE_TEST(a_copy_and_a_memset_both_write),
      TIMELINE_TEST(two_kernels_race_whatever_their_frame_numbers),
      TIMELINE_TEST(a_pointer_inside_a_struct_counts),
      TIMELINE_TEST(a_kernel_without_a_signature_writes_what_was_fresh),
      TIMELINE_TEST(a_graph_reads_while_a_copy_writes),
      TIMELINE_TEST(a_pool_hands_out_a_block_that_another_stream_reads),
      TIMELINE_TEST(a_block_is_freed_on_the_wrong_stream),
      TIMELINE_TEST(a_block_that_is_freed_in_order_may_be_reused),
      TIMELINE_TEST(a_pair_that_did_not_overlap_is_a_note_with_its_margin),
      TIMELINE_TEST(ordered_work_is_fine),
      TIMELINE_TEST(a_query_that_fails_orders_nothing),
      TIMELINE_TEST(the_legacy_stream_orders_a_blocking_one),
      TIMELINE_TEST(shared_reads_are_fine),
      TIMELINE_TEST(chunks_given_as_pointers_are_fine),
      TIMELINE_TEST(chunks_given_as_offsets_are_fine),
      TIMELINE_TEST(chunks_of_a_pooled_array_are_fine),
      TIMELINE_TEST(chunks_given_by_index_are_fine),
      TIMELINE_TEST(an_interior_beside_its_halo_and_border_is_fine),
      TIMELINE_TEST(columns_of_one_matrix_are_fine),
      TIMELINE_TEST(leftovers_in_pytorchs_large_structs_are_ignored),
      TIMELINE_TEST(a_reductions_input_is_found_before_its_scratch),
      TIMELINE_TEST(light_mode_does_not_check),
      TIMELINE_TEST(a_constant_beside_a_frame_number_is_no_offset),
      TIMELINE_TEST(two_arrays_may_share_one_allocation),
      TIMELINE_TEST(a_pause_may_hide_the_wait),
      TIMELINE_TEST(a_race_after_a_pause_is_found),
      TIMELINE_TEST(memory_may_be_filled_during_a_pause),
      TIMELINE_TEST(only_the_races_in_the_scope_are_counted),
      TIMELINE_TEST(a_write_that_is_inferred_says_so),
      TIMELINE_TEST(const_is_no_cure_beside_a_copy_that_writes),
      TIMELINE_TEST(two_kernels_may_add_to_one_small_histogram),
      TIMELINE_TEST(what_a_library_does_in_its_own_memory_is_not_the_users_race),
      TIMELINE_TEST(the_same_in_the_users_memory_is),
      TIMELINE_TEST(the_users_own_work_races_in_memory_from_a_library),
      TIMELINE_TEST(a_pageable_copy_has_not_landed_when_its_call_returns),
      TIMELINE_TEST(a_pageable_copy_that_landed_in_time_is_left_alone),
      TIMELINE_TEST(a_memset_of_pinned_memory_blocks),
      TIMELINE_TEST(a_copy_between_host_buffers_blocks),
      TIMELINE_TEST(freeing_a_pools_memory_orders_nothing),
      TIMELINE_TEST(a_driver_that_hides_parameters_leaves_kernels_unchecked),
      TIMELINE_TEST(an_edited_graph_is_unchecked),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
