"""Stream capture and graphs. The programs check for themselves that their host nodes ran."""

import pytest
from support.sim import MS, US, eventually, line_of

NODES = """SELECT n.kind, f.name, b.line FROM graph_nodes n
           LEFT JOIN kernel_functions f ON f.id = n.function_id
           LEFT JOIN stack_blame b USING (stack_id) ORDER BY contents_id, node"""


def line(mark):
    return line_of("graphs.c", mark)


@pytest.mark.parametrize("capture_mode", ["global", "thread-local", "relaxed"])
def test_a_capture_is_recorded_and_left_valid(sim, capture_mode, mode):
    trace = sim.run("graphs", "capture", capture_mode, mode=mode)
    assert trace.column("SELECT name FROM kernels WHERE end_ns > 0") == ["spin(long)"] * 2
    assert trace.count("calls WHERE captured AND kind IN ('launch', 'copy', 'callback')") == 4
    assert trace.count("copies") == 0
    assert trace.tuples(NODES) == [
        ("kernel", "produce(long, float*)", line("first-node")),
        ("kernel", "consume(long, float const*)", line("side-node")),
        ("copy", None, line("host-node") - 1),
        ("host", None, line("host-node")),
    ]
    launches = f"SELECT node_count, line FROM graph_launches WHERE duration_ns > {4.9 * MS}"
    assert trace.tuples(launches) == [(4, line("replay"))] * 5
    assert (
        trace.tuples("SELECT name, in_graph, line FROM callbacks") == [("add_one", 1, line("host-node"))] * 5
    )
    assert trace.rows("SELECT * FROM losses") == []


def test_graph_nodes_times_each_kernel_of_each_run(sim):
    trace = sim.run("graphs", "capture", options=["--graph-nodes"])
    kernels = f"SELECT line, round(duration_ns * 1.0 / {US}) FROM kernels WHERE in_graph ORDER BY start_ns"
    assert trace.tuples(kernels) == [(line("first-node"), 2000), (line("side-node"), 3000)] * 5
    assert trace.count(f"graph_launches WHERE duration_ns > {4.9 * MS}") == 5


def test_a_stream_works_again_after_its_capture_failed(sim, mode):
    trace = sim.run("graphs", "invalidated", mode=mode)
    assert trace.tuples("SELECT count(*), count(end_ns) FROM kernels") == [(1, 1)]
    assert trace.column("SELECT result FROM calls WHERE result != 0 ORDER BY id") == [900, 901]


@pytest.mark.parametrize(("capture_mode", "result"), [("global", 901), ("thread-local", 0), ("relaxed", 0)])
def test_the_program_still_breaks_its_own_capture(sim, capture_mode, result, mode):
    trace = sim.run("graphs", "query_from_another_thread", capture_mode, mode=mode)
    assert trace.value("SELECT result FROM calls WHERE kind = 'capture-end'") == int(trace.stdout) == result


def test_a_clone_with_a_child_outlives_its_originals(sim, mode):
    trace = sim.run("graphs", "nested", mode=mode)
    nodes = trace.tuples(NODES)
    assert [kind for kind, _, _ in nodes] == ["kernel", "host", "child", "kernel", "host"]
    assert nodes[0] == ("kernel", "spin(long)", line("added-node"))
    assert trace.column("SELECT name FROM callbacks ORDER BY start_ns") == ["add_hundred", "add_one"] * 3


def test_kernels_of_a_child_graph_are_timed(sim):
    trace = sim.run("graphs", "nested", options=["--graph-nodes"])
    durations = trace.column("SELECT duration_ns FROM kernels WHERE line > 0 ORDER BY start_ns")
    assert durations == pytest.approx([3 * MS, 2 * MS] * 3, abs=US)


def test_an_updated_graph_keeps_its_id_and_runs_its_new_nodes(sim, mode):
    trace = sim.run("graphs", "update", mode=mode)
    assert trace.column("SELECT name FROM callbacks ORDER BY start_ns") == [
        "add_one",
        "add_hundred",
        "add_one",
    ]
    assert trace.tuples("SELECT count(end_ns), count(DISTINCT graph_id) FROM graph_launches") == [(3, 1)]
    assert trace.value("SELECT count(DISTINCT topology_hash) FROM graph_contents") == 1


def test_a_host_node_reads_back_as_the_program_set_it(sim):
    assert sim.run("graphs", "read_back").column("SELECT name FROM callbacks") == ["add_hundred"]


@pytest.mark.parametrize("options", [[], ["--graph-nodes"]])
def test_a_graph_runs_after_cupti_was_flushed_behind_a_copy(sim, options):
    with sim.start("graphs", "first_launch_after_a_copy", options=options) as job:
        job.wait_for("copied")
        eventually(lambda: job.trace.count("copies WHERE end_ns > start_ns") == 1)
        job.resume()
        trace = job.finish()
    assert trace.count("graph_launches WHERE end_ns > start_ns") == 1
