#include "tests/unit/support/scene.h"

#define RULE "graph-rebuild"

enum { NODES = 8, STEPS = 41, LINE = 14, STREAM = LEGACY_STREAM + 1 };

// Contents 0 is the base, from which others differ in their first `changed` nodes.
static void describe_graph(Timeline *t, uint32_t id, int topology, int changed) {
  timeline_sql(t, "INSERT INTO graph_contents VALUES (%u, %d, %d)", id, NODES, topology);
  for (int node = 0; node < NODES; node++)
    timeline_sql(t, "INSERT INTO graph_nodes (contents_id, node, kind, blocks) VALUES (%u, %d, 'kernel', %u)",
                 id, node, node < changed ? id : 1);
}

// This and the next take 2 ms each.
static void capture(Timeline *t) {
  CALL(t, .kind = KIND_CAPTURE_BEGIN, .line = 11, .stream = STREAM);
  for (int node = 0; node < NODES; node++) {
    timeline_host(t, 150 * US);
    CALL(t, .kind = KIND_LAUNCH, .line = 12, .stream = STREAM, .flags = CALL_CAPTURED, .cost = 100 * US);
  }
  CALL(t, .kind = KIND_CAPTURE_END, .line = 13, .stream = STREAM);
}

static void instantiate(Timeline *t, uint32_t graph, uint32_t contents) {
  CALL(t, .kind = KIND_GRAPH_INSTANTIATE, .line = LINE, .object = graph, .detail = contents, .cost = 2 * MS);
}

static void build(Timeline *t, uint32_t graph, uint32_t contents) {
  capture(t);
  instantiate(t, graph, contents);
}

static void launch(Timeline *t, uint32_t graph, uint32_t contents) {
  CALL(t, .kind = KIND_GRAPH_LAUNCH, .line = 20, .stream = STREAM, .object = graph, .detail = contents,
       .gpu = 3 * MS);
  timeline_sync(t, 21, STREAM);
}

static void rebuild_each_step(Timeline *t, int changed, int topology_step) {
  timeline_stream(t, "non-blocking");
  for (uint32_t step = 1; step <= STEPS; step++) {
    uint32_t contents = changed ? step : 1;
    if (contents == step) describe_graph(t, contents, 1 + topology_step * (int)step, changed);
    build(t, step, contents);
    launch(t, step, contents);
    CALL(t, .kind = KIND_GRAPH_DESTROY, .line = 22, .object = step, .cost = MS);
  }
}

static void an_identical_graph_is_one_finding(void **state) {
  rebuild_each_step(*state, 0, 0);
  expect_finding(*state, RULE, "identical", LINE, 40 * 5 * MS);
  assert_int_equal(json_array_size(json_object_get(timeline_report(*state), "findings")), 1);
}

static void one_changed_node_can_be_set(void **state) {
  rebuild_each_step(*state, 1, 0);
  json_t *finding = expect_finding(*state, RULE, "parameters-change", LINE, 40 * 5 * MS);
  assert_int_equal(number_at(json_object_get(finding, "evidence"), "changed_nodes"), 1);
}

static void many_changed_nodes_are_still_captured(void **state) {
  rebuild_each_step(*state, NODES, 0);
  expect_finding(*state, RULE, "parameters-change", LINE, 40 * 2500 * US);
}

static void different_graphs_are_fine(void **state) {
  rebuild_each_step(*state, NODES, 1);
  expect_silence_of(*state, RULE);
}

static void one_graph_for_each_shape_is_fine(void **state) {
  Timeline *t = *state;
  timeline_stream(t, "non-blocking");
  for (uint32_t step = 0; step < 24; step++) {
    uint32_t shape = step % 12 + 1;
    if (step < 12) {
      describe_graph(t, shape, 1, NODES);
      build(t, shape, shape);
    }
    launch(t, shape, shape);
  }
  expect_silence_of(t, RULE);
}

static void the_old_graph_may_go_between_capture_and_instantiation(void **state) {
  Timeline *t = *state;
  timeline_stream(t, "non-blocking");
  describe_graph(t, 1, 1, 0);
  for (uint32_t step = 1; step <= STEPS; step++) {
    capture(t);
    CALL(t, .kind = KIND_GRAPH_DESTROY, .line = 22, .object = step - 1, .cost = MS);
    instantiate(t, step, 1);
    launch(t, step, 1);
  }
  expect_finding(t, RULE, "identical", LINE, 40 * 5 * MS);
}

static void buffers_that_change_now_and_then_are_one_finding(void **state) {
  Timeline *t = *state;
  timeline_stream(t, "non-blocking");
  for (uint32_t step = 1; step <= STEPS; step++) {
    uint32_t contents = (step + 1) / 2;
    if (step % 2) describe_graph(t, contents, 1, 1);
    build(t, step, contents);
    launch(t, step, contents);
  }
  expect_finding(t, RULE, "parameters-change", LINE, 40 * 4 * MS);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TIMELINE_TEST(an_identical_graph_is_one_finding),
      TIMELINE_TEST(one_changed_node_can_be_set),
      TIMELINE_TEST(many_changed_nodes_are_still_captured),
      TIMELINE_TEST(different_graphs_are_fine),
      TIMELINE_TEST(one_graph_for_each_shape_is_fine),
      TIMELINE_TEST(the_old_graph_may_go_between_capture_and_instantiation),
      TIMELINE_TEST(buffers_that_change_now_and_then_are_one_finding),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
