"""A pause grows neither the trace nor the process, and what it leaves alive is known in the next window."""

import signal
import sqlite3

import pytest
from support.sim import MB, at, line_of

OPTIONS = ["-q", "--capture-range"]
ROUNDS = 2000
CHURNS = (
    "names pool_memory memory mappings pools streams threads graphs graph_updates failures modules contexts"
)
# These depend on how long calls take.
TIMED_TABLES = {
    "host_samples",
    "own_time",
    "waits",
    "driver_spans",
    "stacks",
    "frames",
    "frame_symbols",
    "stack_blame",
    "binaries",
}


def churn(sim, scenario, rounds):
    return sim.run("pauses", scenario, rounds, options=OPTIONS, env={"SIM_INSTANT": 1})


def row_counts(trace):
    db = sqlite3.connect(trace.files[0])
    tables = [name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    return {table: db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables}


@pytest.mark.parametrize(
    ("scenario", "rounds"), [*((name, ROUNDS) for name in CHURNS.split()), ("compiles", 50)]
)
def test_a_long_pause_leaves_no_more_rows_than_a_short_one(sim, scenario, rounds):
    short, long = churn(sim, scenario, 10), churn(sim, scenario, rounds)
    few, many = row_counts(short), row_counts(long)
    for table in many.keys() - {"meta"}:
        assert many[table] <= few[table] + (20 if table in TIMED_TABLES else 0), table
    assert long.count("kernels WHERE end_ns > start_ns") == long.count("range_log") == 10
    assert long.rows("SELECT * FROM losses") == []


@pytest.mark.unsanitized
@pytest.mark.parametrize("scenario", CHURNS.split())
def test_a_pause_holds_no_memory_for_what_has_ended(sim, scenario):
    plain = sim.untraced("pauses", scenario, ROUNDS, env={"SIM_INSTANT": 1})
    traced = churn(sim, scenario, ROUNDS)
    assert int(traced.stdout.split()[0]) <= int(plain.stdout.split()[0]) + 8


def test_more_names_than_the_table_holds_leave_room_for_those_of_the_window(sim):
    trace = churn(sim, "names", 400_000)
    assert (trace.count("range_names"), trace.count("range_log")) == (1, 10)


@pytest.mark.parametrize(("variant", "status"), [("exits", 0), ("killed", -signal.SIGKILL)])
def test_a_window_knows_what_the_pause_left_alive(sim, variant, status):
    trace = sim.run("pauses", "survivors", variant, options=OPTIONS, status=status)
    allocations = trace.tuples("SELECT bytes, freed_ns IS NOT NULL FROM allocations ORDER BY call_id")
    assert allocations == [(MB, False), (3 * MB, True), (2 * MB, False)]
    survivor = """SELECT a.line, s.kind, t.end_ns IS NOT NULL FROM allocations a
                  JOIN streams s ON s.id = a.stream_id JOIN threads t ON t.id = a.thread_id
                  WHERE a.kind = 'pool'"""
    assert trace.tuples(survivor) == [(line_of("pauses.c", "survivor"), "blocking", True)]
    assert trace.column("SELECT node_count FROM graph_launches ORDER BY call_id") == [3, 1]
    last_graph = """SELECT f.name FROM graph_nodes n JOIN kernel_functions f ON f.id = n.function_id
                    WHERE contents_id = (SELECT detail_id FROM enqueued ORDER BY call_id DESC LIMIT 1)"""
    assert trace.column(last_graph) == ["consume(long, float const*)"]
    assert trace.column("SELECT line FROM callbacks") == [line_of("pauses.c", "host-node")]
    assert trace.count("module_images") == 1
    names = trace.column("SELECT name FROM range_names ORDER BY id")
    assert names[1:] == ["into the second window", "around the second window"]


def test_a_race_in_a_graph_that_was_captured_in_a_pause_is_found(sim):
    assert "missing-sync" in sim.run("pauses", "survivors", options=OPTIONS).text("--all")


def test_allocations_keep_their_frees_while_windows_open_and_close(sim):
    trace = sim.run("pauses", "flicker", options=OPTIONS, env={"SIM_INSTANT": 1})
    assert trace.count("allocations WHERE kind = 'pool' AND freed_ns IS NULL") == 4
    assert trace.count("calls WHERE kind = 'alloc-pool'") == trace.count("calls WHERE kind = 'free-pool'") + 4


def test_an_error_in_a_pause_outlives_a_crash(sim):
    trace = sim.run("pauses", "fail_and_die", options=OPTIONS, status=-signal.SIGKILL)
    assert at("pauses.c", "fatal") in trace.text()
