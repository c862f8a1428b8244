#include "tests/unit/support/scene.h"

#define RULE "callback-serialization"

enum { CALLBACK_LINE = 20 };

typedef struct {
  int streams, rounds;
  int64_t kernel, body, delay;
} Pipeline;

static void run_streams(Timeline *t, Pipeline shape) {
  uint32_t streams[4];
  for (int s = 0; s < shape.streams; s++) streams[s] = timeline_stream(t, "non-blocking");
  for (int round = 0; round < shape.rounds; round++) {
    for (int s = 0; s < shape.streams; s++) {
      timeline_launch(t, 10, streams[s], shape.kernel);
      CALL(t, .kind = KIND_CALLBACK, .line = CALLBACK_LINE, .stream = streams[s], .gpu = shape.body,
           .delay = shape.delay);
    }
  }
  timeline_sync(t, 30, 0);
}

static void a_long_body_holds_up_its_stream(void **state) {
  run_streams(*state, (Pipeline){1, 40, .kernel = 10 * MS, .body = 5 * MS});
  expect_text(expect_finding(*state, RULE, "long-body", CALLBACK_LINE, 195 * MS), "summary",
              "computed for 5");
}

static void streams_queue_behind_each_other(void **state) {
  run_streams(*state, (Pipeline){4, 16, .kernel = 20 * MS, .body = 10 * MS});
  expect_text(expect_finding(*state, RULE, "queueing", CALLBACK_LINE, 330 * MS), "summary", "4 streams");
}

static void a_python_callback_waits_for_the_gil(void **state) {
  run_streams(*state, (Pipeline){1, 40, .kernel = 10 * MS, .body = 5 * MS});
  timeline_sql(*state, "UPDATE callback_runs SET cpu_ns = 20000, gil_ns = duration_ns - 20000");
  expect_finding(*state, RULE, "gil-wait", CALLBACK_LINE, 195 * MS);
}

static void very_many_short_ones_add_up(void **state) {
  run_streams(*state, (Pipeline){1, 900, .kernel = 100 * US, .body = 2 * US, .delay = 80 * US});
  expect_finding(*state, RULE, "many-short", CALLBACK_LINE, 900 * 82 * US);
}

static void a_slow_driver_delays_trivial_ones(void **state) {
  run_streams(*state, (Pipeline){4, 4, .kernel = 20 * MS, .body = 2 * US, .delay = 15 * MS});
  expect_finding(*state, RULE, "driver-delay", CALLBACK_LINE, 180 * MS);
}

static void launch_graph_with_host_node(Timeline *t, bool forked) {
  uint32_t stream = timeline_stream(t, "non-blocking"),
           branch = forked ? timeline_stream(t, "non-blocking") : stream;
  CALL(t, .kind = KIND_CAPTURE_BEGIN, .line = 19, .stream = stream);
  Made node = CALL(t, .kind = KIND_CALLBACK, .line = CALLBACK_LINE, .stream = branch, .flags = CALL_CAPTURED);
  timeline_sql(t,
               "INSERT INTO graph_contents VALUES (1, 3, 7); INSERT INTO graph_nodes (contents_id, node, "
               "kind) VALUES (1, 1, 'host')");
  for (int i = 0; i < 40; i++) {
    Made launch = CALL(t, .kind = KIND_GRAPH_LAUNCH, .line = 25, .stream = stream, .object = 1, .detail = 1,
                       .gpu = 15 * MS);
    timeline_sql(t, "INSERT INTO callback_runs VALUES (%lld, 1, 9, %lld, %lld, 0, 0, NULL)", node.id,
                 TIMELINE_ORIGIN + launch.gpu.start + 5 * MS, 5 * MS);
  }
  timeline_sync(t, 30, stream);
}

static void a_host_node_holds_up_its_graph(void **state) {
  launch_graph_with_host_node(*state, false);
  expect_finding(*state, RULE, "graph-host-node", CALLBACK_LINE, 200 * MS);
}

static void light_mode_finds_a_host_node(void **state) {
  timeline_light_mode(*state);
  a_host_node_holds_up_its_graph(state);
}

static void a_host_node_on_a_side_branch_is_harmless(void **state) {
  launch_graph_with_host_node(*state, true);
  expect_quiet(*state);
}

static void light_mode_finds_a_body_that_blocks(void **state) {
  timeline_light_mode(*state);
  run_streams(*state, (Pipeline){1, 40, .kernel = 10 * MS, .body = 5 * MS});
  timeline_sql(*state, "UPDATE callback_runs SET cpu_ns = 0");
  expect_text(expect_finding(*state, RULE, "long-body", CALLBACK_LINE, 195 * MS), "summary", "block");
}

static void trivial_callbacks_are_harmless(void **state) {
  run_streams(*state, (Pipeline){4, 4, .kernel = 100 * MS, .body = 2 * US, .delay = 60 * US});
  expect_quiet(*state);
}

static void a_body_on_a_stream_of_its_own_is_harmless(void **state) {
  Timeline *t = *state;
  uint32_t compute = timeline_stream(t, "non-blocking"), side = timeline_stream(t, "non-blocking");
  for (int i = 0; i < 40; i++) {
    timeline_launch(t, 10, compute, 10 * MS);
    CALL(t, .kind = KIND_EVENT_RECORD, .line = 11, .stream = compute, .object = 1);
    CALL(t, .kind = KIND_STREAM_WAIT_EVENT, .line = 12, .stream = side, .object = 1);
    CALL(t, .kind = KIND_CALLBACK, .line = CALLBACK_LINE, .stream = side, .gpu = 5 * MS);
  }
  timeline_sync(t, 30, 0);
  expect_quiet(t);
}

static void light_mode_does_not_take_gpu_work_for_the_drivers_delay(void **state) {
  timeline_light_mode(*state);
  for (int step = 0; step < 8; step++) {
    timeline_launch(*state, 10, 0, 20 * MS);
    CALL(*state, .kind = KIND_CALLBACK, .line = 11, .gpu = US);
  }
  timeline_sync(*state, 12, 0);
  expect_quiet(*state);
  assert_null(report_entry(timeline_report(*state), "notes", RULE));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(a_long_body_holds_up_its_stream),
      TIMELINE_TEST(streams_queue_behind_each_other),
      TIMELINE_TEST(a_python_callback_waits_for_the_gil),
      TIMELINE_TEST(very_many_short_ones_add_up),
      TIMELINE_TEST(a_slow_driver_delays_trivial_ones),
      TIMELINE_TEST(a_host_node_holds_up_its_graph),
      TIMELINE_TEST(light_mode_finds_a_host_node),
      TIMELINE_TEST(a_host_node_on_a_side_branch_is_harmless),
      TIMELINE_TEST(light_mode_finds_a_body_that_blocks),
      TIMELINE_TEST(trivial_callbacks_are_harmless),
      TIMELINE_TEST(a_body_on_a_stream_of_its_own_is_harmless),
      TIMELINE_TEST(light_mode_does_not_take_gpu_work_for_the_drivers_delay),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
