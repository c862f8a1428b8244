"""Streams, events, callbacks and the threads that use them."""

import pytest
from support.sim import MS, line_of


def test_each_lifetime_of_a_stream_has_its_own_id(sim, mode):
    trace = sim.run("streams", "lifetimes", mode=mode)
    streams = """SELECT s.kind, s.priority, count(k.end_ns) FROM kernels k
                 JOIN streams s ON s.id = k.stream_id GROUP BY s.id ORDER BY min(k.call_id)"""
    assert trace.tuples(streams) == [
        ("blocking", 0, 1),
        ("non-blocking", -1, 1),
        ("blocking", -2, 1),
        ("non-blocking", -3, 1),
        ("legacy", 0, 2),
        ("per-thread", 0, 1),
    ]
    assert trace.value("SELECT count(DISTINCT handle) FROM streams WHERE kind GLOB '*blocking'") == 1


def test_each_lifetime_of_an_event_has_its_own_id(sim, mode):
    trace = sim.run("streams", "events", mode=mode)
    calls = trace.tuples(
        """SELECT kind, object_id FROM call_log c JOIN apis a ON a.id = api_id
           WHERE kind GLOB '*event*' ORDER BY c.id"""
    )
    kinds = ["event-create", "event-record", "stream-wait-event", "event-sync", "event-destroy"]
    first, second = calls[0][1], calls[-1][1]
    assert first != second
    assert calls == [(kind, event) for event in (first, second) for kind in kinds]


def test_a_polling_loop_takes_few_rows_and_is_counted(sim):
    trace = sim.run("streams", "polling")
    queries = "call_log c JOIN apis a ON a.id = api_id WHERE kind = 'stream-query'"
    assert trace.value(f"SELECT total(max(coalesce(bytes, 1), 1)) FROM {queries} AND result = 600") == int(
        trace.stdout
    )
    assert trace.count(f"{queries} AND result = 0") == 1
    assert trace.count(queries) < 1000


@pytest.mark.parametrize("mode", ["full", "events", "light"])
def test_each_run_of_a_callback_is_timed(sim, mode):
    trace = sim.run("streams", "callbacks", mode=mode)
    runs = trace.tuples(
        f"SELECT name, api, line FROM callbacks WHERE duration_ns >= {9 * MS} ORDER BY start_ns"
    )
    assert runs == 2 * [
        ("sleeper", "cudaLaunchHostFunc", line_of("streams.c", "host-function")),
        ("worker", "cudaStreamAddCallback", line_of("streams.c", "callback")),
    ]
    assert trace.count("callbacks WHERE name = 'sleeper' AND cpu_ns < duration_ns / 2") == 2
    assert trace.count("callbacks WHERE thread_id IN (SELECT thread_id FROM calls)") == 0


def test_two_hundred_short_threads_lose_nothing(sim, mode):
    trace = sim.run("streams", "thread_churn", mode=mode)
    counts = "SELECT count(end_ns), count(DISTINCT thread_id), count(DISTINCT stream_id) FROM kernels"
    assert trace.tuples(counts) == [(2000, 200, 200)]
    assert trace.count("threads WHERE end_ns > first_ns AND id IN (SELECT thread_id FROM kernels)") == 200
    assert trace.rows("SELECT * FROM losses") == []


def test_launches_from_a_thread_destructor_are_recorded(sim, mode):
    assert sim.run("streams", "thread_exit", mode=mode).count("kernels WHERE end_ns > 0") == 60


@pytest.mark.unsanitized
def test_a_cancelled_thread_runs_its_cleanups_and_no_hook_acts_on_the_request(sim, mode):
    assert sim.run("streams", "cancel", mode=mode).count("kernels WHERE end_ns > 0") == 30
