// How the reports of several processes become one.
#include "tests/unit/support/reports.h"

#define RANK(number, ...) fake_process((FakeProcess){.rank = number, __VA_ARGS__})
#define PROCESS(...) RANK(-1, __VA_ARGS__)

static json_t *finding_at(const json_t *job, size_t index) {
  return json_array_get(field(job, "findings"), index);
}

static void assert_time_sums_to_wall(const json_t *job) {
  double sum = 0;
  FOR_EACH_ITEM(row, field(job, "time")) sum += field_number(row, "seconds");
  assert_near(sum, field_number(job, "wall_s"));
}

TEST(a_shared_finding_is_one_and_costs_the_job_once) {
  json_t *job = JOB_OF(RANK(0, .wall_s = 10, .findings = {fault("slow-jit", 5, 4)}),
                       RANK(1, .wall_s = 10, .start_s = 3600, .findings = {fault("slow-jit", 5, 4)}),
                       RANK(2, .wall_s = 9, .findings = {fault("slow-jit", 5, 3)}));
  assert_int_equal(field_count(job, "findings"), 1);
  assert_int_equal(field_count(finding_at(job, 0), "ranks"), 3);
  assert_int_equal(field_int(finding_at(job, 0), "count"), 30);
  assert_near(field_number(finding_at(job, 0), "recoverable_s"), 4);
  assert_near(field_number(job, "recoverable_s"), 4);
  assert_near(field_number(job, "wall_s"), 10);
  assert_null(field(job, "straggler"));
  assert_time_sums_to_wall(job);
  json_decref(job);
}

TEST(a_straggler_saves_only_what_the_others_wait) {
  json_t *job = JOB_OF(RANK(0, .wall_s = 10, .peer_wait_s = 3),
                       RANK(1, .wall_s = 10, .findings = {fault("slow-jit", 5, 5)}),
                       RANK(2, .wall_s = 10, .peer_wait_s = 3));
  const json_t *straggler = field(job, "straggler");
  assert_int_equal(field_int(straggler, "rank"), 1);
  assert_string_equal(field_text(straggler, "cause"), "slow-jit");
  assert_near(field_number(straggler, "behind_s"), 3);
  assert_near(field_number(job, "recoverable_s"), 3);
  assert_near(field_number(finding_at(job, 0), "process_recoverable_s"), 5);
  json_decref(job);
}

TEST(a_fault_that_all_share_is_not_the_stragglers_cause) {
  json_t *job = JOB_OF(RANK(0, .wall_s = 10, .peer_wait_s = 3, .findings = {fault("slow-jit", 5, 2)}),
                       RANK(1, .wall_s = 10, .findings = {fault("slow-jit", 5, 2)}));
  assert_string_equal(field_text(field(job, "straggler"), "cause"), "gpu-work");
  json_decref(job);
}

TEST(waiting_for_input_delays_ranks_that_wait_in_nccl) {
  json_t *late = RANK(1, .wall_s = 10);
  json_object_set_new(
      late, "time", parse("[{'cause': 'gpu-busy', 'seconds': 4}, {'cause': 'outside-input', 'seconds': 6}]"));
  json_t *job = JOB_OF(RANK(0, .wall_s = 10, .peer_wait_s = 6), late);
  assert_int_equal(field_int(field(job, "straggler"), "rank"), 1);
  assert_string_equal(field_text(field(job, "straggler"), "cause"), "outside-input");
  json_decref(job);
}

TEST(ranks_that_spin_at_a_barrier_are_waiting) {
  json_t *job = JOB_OF(RANK(0, .wall_s = 10, .findings = {fault("gpu-idle", 9, 4)}),
                       RANK(1, .wall_s = 10, .findings = {fault("gpu-idle", 9, 4)}),
                       RANK(2, .wall_s = 10, .findings = {fault("allocation-churn", 5, 4)}));
  assert_int_equal(field_count(job, "findings"), 1);
  assert_string_equal(field_text(finding_at(job, 0), "rule"), "allocation-churn");
  assert_near(field_number(job, "recoverable_s"), 4);
  assert_int_equal(field_int(field(job, "straggler"), "rank"), 2);
  json_decref(job);
}

TEST(helpers_that_inherit_a_rank_make_no_job) {
  json_t *job = JOB_OF(RANK(0, .wall_s = 0.2, .start_s = 1, .findings = {fault("gpu-idle", 9, 0.1)}),
                       RANK(0, .wall_s = 10),
                       RANK(0, .wall_s = 30, .no_gpu = true, .findings = {fault("slow-jit", 7, 3)}));
  assert_string_equal(field_text(job, "verdict"),
                      "train.py ran 10.0 s; the GPU worked for 10.0 s (100%). It looks healthy: nothing "
                      "found is worth fixing.");
  assert_int_equal(field_count(job, "notes"), 2);
  assert_null(field(job, "straggler"));
  json_decref(job);
}

TEST(wrong_results_count_in_a_helper_and_come_first) {
  json_t *race = fault("missing-sync", 9, 0);
  json_object_set_new(race, "wrong_results", json_true());
  json_t *job = JOB_OF(PROCESS(.wall_s = 10, .findings = {fault("slow-jit", 7, 3)}),
                       PROCESS(.wall_s = 0.1, .findings = {race}));
  assert_int_equal(field_count(job, "findings"), 2);
  assert_string_equal(field_text(finding_at(job, 0), "rule"), "missing-sync");
  json_decref(job);
}

TEST(processes_add_up_in_turn_but_not_side_by_side) {
  json_t *job = JOB_OF(PROCESS(.wall_s = 10, .findings = {fault("slow-jit", 5, 4)}),
                       PROCESS(.wall_s = 10, .start_s = 1, .findings = {fault("slow-jit", 5, 3)}),
                       PROCESS(.wall_s = 5, .start_s = 60, .findings = {fault("slow-jit", 5, 2)}));
  assert_near(field_number(job, "wall_s"), 16);
  assert_near(field_number(job, "recoverable_s"), 6);
  assert_time_sums_to_wall(job);
  json_decref(job);
}

TEST(two_findings_of_one_process_on_one_line_stay_two) {
  json_t *job = JOB_OF(PROCESS(.wall_s = 10, .findings = {fault("slow-jit", 5, 4), fault("slow-jit", 5, 1)}));
  assert_int_equal(field_count(job, "findings"), 2);
  json_decref(job);
}

static void assert_status_with(const char *changes, const char *status) {
  json_t *process = PROCESS(.wall_s = 10), *patch = parse("%s", changes);
  json_object_update_recursive(process, patch);
  json_t *job = JOB_OF(process);
  assert_string_equal(field_text(job, "status"), status);
  json_decref(patch);
  json_decref(job);
}

TEST(healthy_needs_the_data_to_say_so) {
  assert_status_with("{}", "healthy");
  assert_status_with("{'gpu_bound': true}", "gpu-bound");
  assert_status_with("{'gpu_busy_s': null}", "incomplete");
  assert_status_with("{'losses': [{'kind': 'calls', 'count': 1}]}", "incomplete");
  assert_status_with("{'not_checked': [{'rule': 'missing-sync', 'reason': 'no arguments'}]}", "incomplete");
  assert_status_with("{'not_checked': [{'rule': 'managed-memory', 'reason': 'not visible'}]}", "healthy");
  assert_status_with("{'process': {'used_gpu': false}}", "empty");
  assert_status_with("{'process': {'used_gpu': false, 'compiled': true}}", "incomplete");
  assert_status_with("{'process': {'signal': 11}}", "failed");
  assert_status_with("{'process': {'run_exit_status': 3}}", "failed");
  assert_status_with("{'process': {'first_error': {'code': 2}}}", "failed");
  assert_status_with("{'process': {'first_error': {'code': 500, 'provoked': true}}}", "healthy");
}

static void assert_judged(json_t *job, const char *status, const char *words) {
  assert_string_equal(field_text(job, "status"), status);
  assert_contains(field_text(job, "verdict"), words);
  json_decref(job);
}

TEST(a_job_with_a_straggler_is_imbalanced) {
  assert_judged(JOB_OF(RANK(0, .wall_s = 10, .peer_wait_s = 6), RANK(1, .wall_s = 10)), "imbalanced",
                "rank 1 sets the pace");
}

TEST(a_job_is_bound_by_communication_where_every_rank_waits_much) {
  assert_judged(JOB_OF(RANK(0, .wall_s = 10, .peer_wait_s = 8), RANK(1, .wall_s = 10, .peer_wait_s = 7.5)),
                "communication-bound", "at least 75% of each rank's");
  assert_judged(JOB_OF(RANK(0, .wall_s = 10, .peer_wait_s = 8)), "communication-bound",
                "or by a slower peer");
  assert_judged(JOB_OF(RANK(0, .wall_s = 10, .peer_wait_s = 2), RANK(1, .wall_s = 10, .peer_wait_s = 1.5)),
                "healthy", "looks healthy");
  assert_judged(
      JOB_OF(RANK(0, .wall_s = 0.03, .peer_wait_s = 0.02), RANK(1, .wall_s = 0.03, .peer_wait_s = 0.02)),
      "healthy", "looks healthy");
}

TEST(a_crash_of_many_ranks_is_said_once) {
  json_t *ranks[6] = {0};
  for (int rank = 0; rank < 5; rank++) {
    ranks[rank] = RANK(rank, .wall_s = 10);
    if (rank != 3) json_object_set_new(field(ranks[rank], "process"), "signal", json_integer(9));
  }
  json_t *job = job_of(ranks);
  assert_int_equal(field_count(job, "alerts"), 1);
  assert_contains(field_text(json_array_get(field(job, "alerts"), 0), "text"),
                  "[ranks 0-2, 4] It was ended by SIGKILL");
  json_decref(job);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_shared_finding_is_one_and_costs_the_job_once),
      cmocka_unit_test(a_straggler_saves_only_what_the_others_wait),
      cmocka_unit_test(a_fault_that_all_share_is_not_the_stragglers_cause),
      cmocka_unit_test(waiting_for_input_delays_ranks_that_wait_in_nccl),
      cmocka_unit_test(ranks_that_spin_at_a_barrier_are_waiting),
      cmocka_unit_test(helpers_that_inherit_a_rank_make_no_job),
      cmocka_unit_test(wrong_results_count_in_a_helper_and_come_first),
      cmocka_unit_test(processes_add_up_in_turn_but_not_side_by_side),
      cmocka_unit_test(two_findings_of_one_process_on_one_line_stay_two),
      cmocka_unit_test(healthy_needs_the_data_to_say_so),
      cmocka_unit_test(a_job_with_a_straggler_is_imbalanced),
      cmocka_unit_test(a_job_is_bound_by_communication_where_every_rank_waits_much),
      cmocka_unit_test(a_crash_of_many_ranks_is_said_once),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
