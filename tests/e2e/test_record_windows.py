"""Recording only part of a run."""

import pytest
from support.phases import PHASES, pause_for_second_phase
from support.sim import eventually, line_of

OPEN_WINDOWS = "windows WHERE end_ns IS NULL"


def finish(job):
    job.process.stdin.write(b"\n" * 5)
    return job.finish()


def test_capture_range_records_each_range_and_knows_earlier_state(sim, mode):
    trace = sim.run("windows", "profiler_ranges", mode=mode, options=["--capture-range"])
    assert trace.column(PHASES) == [2, 4]
    assert trace.count("kernels") == trace.count("windows WHERE end_ns > start_ns") == 2
    assert trace.column("SELECT node_count FROM graph_launches") == [3, 3]
    assert trace.column("SELECT line FROM allocations") == [line_of("windows.c", "allocation")]
    streams = "SELECT DISTINCT s.kind FROM kernels k JOIN streams s ON s.id = k.stream_id"
    assert trace.column(streams) == ["non-blocking"]
    assert trace.rows("SELECT * FROM losses") == []


@pytest.mark.parametrize(("options", "node_runs"), [([], 0), (["--graph-nodes"], 9)])
def test_graphs_from_a_pause_are_timed_and_its_work_leaves_no_rows(sim, options, node_runs):
    trace = sim.run("windows", "new_graph_in_each_pause", options=["--capture-range", *options])
    assert trace.count("graph_launches WHERE end_ns > start_ns") == 3
    assert (trace.count("gpu_times"), trace.count("node_runs")) == (6, node_runs)
    assert trace.rows("SELECT * FROM losses") == []


@pytest.mark.parametrize("waiter", ["callback", "thread", "thread-then-window"])
def test_the_end_does_not_let_a_waiter_from_a_pause_go_on(sim, mode, waiter):
    scenario = ("windows", "end_with_a_waiter_from_a_pause", waiter)
    trace = sim.run(*scenario, mode=mode, options=["--capture-range"])
    assert trace.stdout == ""
    assert trace.column(PHASES) == [1]
    assert trace.rows("SELECT * FROM losses") == []


def test_the_end_waits_for_a_range_that_is_still_queued(sim, mode):
    trace = sim.run("windows", "end_with_a_range_queued", mode=mode, options=["--capture-range"])
    assert trace.tuples("SELECT count(*), count(end_ns) FROM kernels") == [(20, 20)]


def test_work_from_a_pause_does_not_withhold_a_windows_times(sim):
    with sim.start("windows", "hang_in_a_pause", options=["--capture-range"]) as job:
        job.wait_for("paused")
        assert eventually(lambda: job.trace.column(PHASES)) == [1]


def test_work_beside_a_capture_in_a_pause_leaves_no_rows(sim):
    trace = sim.run("windows", "work_beside_a_capture", options=["--capture-range"])
    assert (trace.count("kernels"), trace.count("graph_launches")) == (0, 0)


def test_events_time_a_short_run_on_a_shared_gpu(sim):
    options, env = ["--capture-range"], {"SIM_FIRST_TURN_US": 10_000}
    trace = sim.run("windows", "profiler_ranges", mode="events", options=options, env=env)
    assert trace.column(PHASES) == [2, 4]


def test_a_full_queue_in_a_pause_leaves_no_rows(sim):
    options, env = ["--capture-range"], {"SIM_QUEUE_DEPTH": 8}
    trace = sim.run("windows", "full_queue_in_each_pause", options=options, env=env)
    assert (trace.count("kernels"), trace.count("driver_spans")) == (10, 0)


@pytest.mark.parametrize(("how", "captured"), [("destroy", 6), ("reset", 3)])
def test_a_capture_ends_with_its_stream_or_context(sim, how, captured):
    trace = sim.run("windows", "abandoned_capture", how, options=["--capture-range"])
    launches = "SELECT flags FROM call_log JOIN apis a ON a.id = api_id WHERE kind = 'launch'"
    assert len(trace.column(launches)) == captured  # only those of the graphs that are alive


def test_without_capture_range_the_profiler_calls_change_nothing(sim):
    assert sim.run("windows", "profiler_ranges").column(PHASES) == [1, 2, 3, 4, 5]


def test_stop_and_start_steer_a_running_program(sim, mode):
    with sim.start("windows", "when_told", mode=mode) as job:
        pause_for_second_phase(job)
        trace = finish(job)
    assert trace.column(PHASES) == [1, 3, 4, 5]


def test_delay_leaves_out_the_start(sim):
    with sim.start("windows", "when_told", options=["--delay", "2"]) as job:
        job.wait_for("phase")
        eventually(lambda: job.trace.count(OPEN_WINDOWS) == 1)
        trace = finish(job)
    assert trace.column(PHASES) == [2, 3, 4, 5]
    assert trace.value("SELECT max(start_ns) FROM windows") >= trace.meta("loaded_ns") + 2e9


def test_duration_leaves_out_the_end(sim):
    with sim.start("windows", "when_told", options=["--duration", "2"]) as job:
        job.wait_for("phase")
        eventually(lambda: job.trace.count("windows") == 1 and job.trace.count(OPEN_WINDOWS) == 0)
        trace = finish(job)
    assert trace.column(PHASES) == [1]
    assert trace.count("kernels") == 1
