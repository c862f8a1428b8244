"""--keep: a bounded trace with the latest detail, and the history of all the rest."""

import contextlib
import functools
import os
import signal

import pytest
from support.long_jobs import PROGRAM, await_history, await_rows, end, faults, long_job
from support.samples import BY_CHANCE
from support.sim import MB, at, eventually, line_of

KEEP = ["-q", "--keep", "4M"]
INSTANT = {"SIM_INSTANT": 1}


def folder_bytes(trace):
    total = 0
    for path in trace.path.iterdir():
        with contextlib.suppress(FileNotFoundError):
            total += path.stat().st_size
    return total


def run_past(job, launches):
    """Returns the largest size that the folder had meanwhile."""
    sizes = []

    def probe(count):
        sizes.append(folder_bytes(job.trace))
        return job.trace.count(f"history WHERE launches > {count}")

    for quarter in range(1, 5):  # each has its own deadline, for a slow machine
        eventually(functools.partial(probe, launches * quarter // 4))
    return max(sizes)


def test_the_folder_stays_within_the_size_and_the_totals_are_whole(sim):
    with long_job(sim, "healthy", options=KEEP, env=INSTANT) as job:
        assert run_past(job, 200_000) <= 4 * MB
        trace = end(job)
    report = trace.report()
    assert report["losses"] == []
    assert report["history"]["totals"]["launches"] == 42 * int(trace.stdout)
    assert 5_000 < trace.count("kernels") < 60_000
    assert trace.count("kernels WHERE name IS NULL OR line IS NULL") == 0
    assert trace.count("call_log WHERE detail_id NOT IN (SELECT id FROM kernel_arguments)") == 0
    assert trace.column("SELECT line FROM allocations") == [line_of(PROGRAM, "lasting")]


def test_objects_that_come_and_go_do_not_fill_the_trace(sim):
    with long_job(sim, "churning", options=KEEP, env=INSTANT) as job:
        assert run_past(job, 40_000) <= 4 * MB
        trace = end(job)
    assert trace.rows("SELECT * FROM losses") == []
    for table in ("threads", "streams", "module_images", "kernel_functions", "allocations"):
        assert 10 < trace.count(table) < int(trace.stdout) / 2, table
    assert trace.count("allocations WHERE freed_ns IS NULL") == 1
    assert trace.count("kernels WHERE name IS NULL") == 0


def test_descriptions_that_nothing_ends_do_not_fill_the_trace(sim):
    with long_job(sim, "describing", options=KEEP, env=INSTANT) as job:
        run_past(job, 20_000)
        trace = end(job)
    assert trace.rows("SELECT * FROM losses") == []
    for table in ("streams", "pitches", "module_images", "kernel_functions", "communicators"):
        assert 0 < trace.count(table) < int(trace.stdout) / 2, table
    assert trace.count("kernels WHERE name IS NULL") == 0
    assert trace.count("call_log WHERE stream_id NOT IN (SELECT id FROM streams)") == 0


def test_a_graph_that_is_built_again_after_its_deletion_has_its_nodes(sim):
    with long_job(sim, "rebuilding", options=KEEP, env=INSTANT) as job:
        eventually(lambda: job.trace.meta("kept_from_ns") and not job.trace.count("graph_contents"))
        job.resume()
        trace = end(job)
    assert trace.column("SELECT node_count FROM graph_launches") == [5]


@pytest.mark.integration
@BY_CHANCE
def test_another_loop_with_the_same_calls_is_no_slowdown(sim):
    with long_job(sim, "training", options=["-q", "--keep", "100M"]) as job:
        await_history(job, 3)
        job.resume()
        await_history(job, 2.5)
        report = end(job).report()
    assert len([loop for loop in report["loops"] if loop["inside"] is None]) == 2
    assert report["history"]["slowdown"] is None


@pytest.mark.integration
@BY_CHANCE
@pytest.mark.parametrize(("variant", "cause"), [("stall", "gpu-idle"), ("kernel", "gpu-busy")])
def test_a_slowdown_is_told_while_the_job_runs_and_after_it_is_killed(sim, variant, cause):
    with long_job(sim, "healthy", variant, options=KEEP) as job:
        eventually(lambda: (job.trace.meta("kept_from_ns") or 0) > (job.trace.meta("spared_to_ns") or 1e30))
        changed_s = await_history(job, 0.1)
        job.resume()
        await_history(job, 3)
        assert "It has slowed down." in " ".join(job.trace.text().split())
        os.killpg(job.process.pid, signal.SIGKILL)
        report = job.finish(None).report()
    slowdown = report["history"]["slowdown"]
    assert changed_s - 1.5 <= slowdown["since_s"] <= changed_s + 3
    change = slowdown["changes"][0]
    assert (change["cause"], change["location"]["line"]) == (cause, line_of(PROGRAM, variant))
    assert [fault["location"]["line"] for fault in faults(report)][:1] == [line_of(PROGRAM, variant)] * (
        variant == "stall"
    )


def test_the_last_moments_of_a_hang_are_kept(sim):
    with long_job(sim, "healthy", "hang", options=KEEP) as job:
        await_rows(job, "meta WHERE key = 'kept_from_ns'", 1)
        job.resume()
        assert at(PROGRAM, "sync") in job.trace.blocked_text(1)
        os.killpg(job.process.pid, signal.SIGKILL)
        trace = job.finish(None)
    assert trace.count("kernels WHERE end_ns IS NULL") >= 43  # the endless one, and those behind it
    assert trace.count("unfinished") == 1


def test_a_short_run_is_kept_whole(sim):
    trace = sim.run("basic", options=KEEP)
    # A kernel's look-up has a row only where it happens to be slow.
    calls = "call_log JOIN apis a ON a.id = api_id WHERE kind != 'module-lookup'"
    assert trace.count(calls) == sim.run("basic").count(calls)
    assert trace.report()["history"]["kept_from_s"] is None
