"""Watch mode: short windows of whole steps, and counts of all the rest."""

import json

import pytest
from support.long_jobs import PROGRAM, WATCH, await_history, await_rows, await_windows, end, faults, long_job
from support.samples import BY_CHANCE
from support.sim import MB, MS, at, eventually, line_of
from support.stored import stored_names
from support.traces import edited

KERNELS_IN_STEP = 42


@pytest.fixture
def starved(sim):
    with long_job(sim, "starved") as job:
        await_windows(job, 4)
        return end(job)


@pytest.mark.integration
@BY_CHANCE
def test_windows_find_what_full_finds_and_scale_it_to_the_job(sim, starved):
    with long_job(sim, "starved", options=["-q"]) as job:
        await_rows(job, "kernels", 40 * KERNELS_IN_STEP)
        expected = faults(end(job).report())[0]
    report, steps = starved.report(), int(starved.stdout)
    found, loop = faults(report)[0], report["loop"]
    assert (found["rule"], found["location"]) == (expected["rule"], expected["location"])
    assert loop["step_operations"] == KERNELS_IN_STEP  # no step is cut
    assert loop["steps"] < steps / 2
    assert loop["job_steps"] == pytest.approx(steps, rel=0.1)
    assert found["job_recoverable_s"] == pytest.approx(
        found["step_recoverable_s"] * loop["job_steps"], rel=0.4
    )
    assert report["history"]["totals"]["launches"] == steps * KERNELS_IN_STEP
    assert (report["losses"], report["not_checked"]) == ([], [])
    assert f"{loop['steps']} of about {loop['job_steps']} steps" in " ".join(starved.text().split())


@pytest.mark.integration
@BY_CHANCE
def test_only_the_windows_kernels_are_written_and_all_have_times(starved):
    inside = "kernels k JOIN windows w ON k.launch_ns BETWEEN w.start_ns AND w.end_ns + 2e8"
    assert starved.count("kernels") == starved.count(inside) < int(starved.stdout) * KERNELS_IN_STEP / 2
    assert starved.count("kernels WHERE end_ns IS NULL") == 0


@pytest.mark.parametrize(("options", "source"), [([], "events"), (["--graph-nodes"], "cupti")])
def test_cupti_is_never_turned_off_and_on_beside_graphs(sim, options, source):
    with long_job(sim, "graphs", options=[*WATCH, *options]) as job:
        await_windows(job, 3)
        trace = end(job)
    assert trace.column("SELECT source FROM gpu_sources ORDER BY time_ns")[-1] == source
    launches = trace.count("graph_launches")
    assert trace.count("graph_launches WHERE node_count = 5 AND end_ns > start_ns") == launches > 9
    assert trace.count("node_runs") == (5 * launches if options else 0)
    assert trace.value("SELECT max(work_id) FROM call_log") < 1 << 21  # one session at most
    assert trace.rows("SELECT * FROM losses") == []


@pytest.mark.parametrize("version", [23, 130000], ids=["stays-attached", "detaches"])
def test_a_thread_that_is_inside_a_launch_when_a_window_ends_keeps_its_times(sim, version):
    env = {"SIM_LAUNCH_US": 1000, "SIM_CUPTI_VERSION": version}
    with long_job(sim, "healthy", options=["-q", "--mode", "watch", "--every", "0.2"], env=env) as job:
        await_windows(job, 4)
        trace = end(job)
    assert trace.column("SELECT DISTINCT duration_ns FROM kernels WHERE name LIKE 'spin%'") == [200_000]
    assert trace.rows("SELECT * FROM losses") == []
    # Each session's ids begin far above the last one's.
    assert (trace.value("SELECT max(work_id) FROM call_log") > 1 << 21) == (version == 130000)


def test_a_gpu_that_is_never_idle_again_does_not_hold_up_the_program_or_its_windows(sim):
    with long_job(sim, "healthy", "persistent") as job:
        await_rows(job, "call_log WHERE work_id > 1 << 21", 1)
        eventually(lambda: job.trace.count("windows WHERE end_ns IS NULL") == 0)
        await_history(job, 0.1)
        job.resume()
        seen = job.trace.count("windows")
        await_windows(job, seen + 2)
        assert eventually(
            lambda: job.trace.count(
                "kernels WHERE end_ns AND launch_ns > (SELECT max(start_ns) FROM windows)"
            )
        )


@pytest.mark.integration
@BY_CHANCE
def test_steps_that_turn_slow_get_a_window_at_once_and_are_judged_alone(sim):
    with long_job(sim, "healthy", "stall", options=["-q", "--mode", "watch", "--every", "100000"]) as job:
        changed_s = await_history(job, 8)
        job.resume()
        eventually(lambda: (job.trace.report()["history"]["slowdown"] or {}).get("judged_alone"))
        eventually(lambda: not job.trace.count("windows WHERE end_ns IS NULL"))
        report = end(job).report()
    slowdown = report["history"]["slowdown"]
    assert changed_s - 1.5 <= slowdown["since_s"] <= changed_s + 3
    assert slowdown["changes"][0]["location"]["line"] == line_of(PROGRAM, "stall")
    assert faults(report)[0]["location"]["line"] == line_of(PROGRAM, "stall")


@pytest.mark.integration
@BY_CHANCE
def test_windows_that_fell_on_a_slow_warm_up_are_followed_by_more(sim):
    with long_job(sim, "healthy", "warm-up", options=["-q", "--mode", "watch"]) as job:
        await_rows(job, "windows WHERE end_ns > start_ns + 3e9", 1)
        seen = job.trace.count("windows WHERE end_ns > start_ns")
        job.resume()
        await_windows(job, seen + 1)
        trace = end(job)
    assert trace.report()["loop"]["median_step_s"] < 0.1


@pytest.mark.integration
@BY_CHANCE
def test_a_leak_is_measured_through_the_time_between_windows(sim):
    with long_job(sim, "healthy", "leak") as job:
        await_windows(job, 4)
        trace = end(job)
    assert trace.count("allocations") == int(trace.stdout) + 1
    report = trace.report()
    (leak,) = [entry for entry in report["findings"] + report["notes"] if entry["cause"] == "leak"]
    assert leak["location"]["line"] == line_of(PROGRAM, "leak")
    assert leak["evidence"]["bytes_each_step"] == pytest.approx(16 * MB, rel=0.15)


@pytest.mark.integration
@BY_CHANCE
def test_a_server_waits_for_input_in_windows_too(sim):
    with long_job(sim, "serving") as job:
        await_windows(job, 3)
        report = end(job).report()
    assert "slow-producer" not in [fault["cause"] for fault in faults(report)]
    assert "outside-input" in [row["cause"] for row in report["loop"]["time"] if row["seconds"] > 0]


@pytest.mark.parametrize(("variant", "mark"), [("error", "error"), ("out-of-memory", "too-large")])
def test_a_failure_between_windows_is_told_at_its_line(sim, variant, mark):
    with long_job(sim, "healthy", variant, options=["-q", "--mode", "watch"]) as job:
        await_windows(job, 1)
        job.resume()
        trace = job.finish(1)
    (process,) = trace.report()["processes"]
    assert process["first_error"]["location"]["line"] == line_of(PROGRAM, mark)
    assert ("ran out of GPU memory" in trace.text()) == (variant == "out-of-memory")


def test_a_hang_between_windows_is_told_at_its_line(sim):
    with long_job(sim, "healthy", "hang", options=["-q", "--mode", "watch"]) as job:
        await_windows(job, 1)
        job.resume()
        assert at(PROGRAM, "sync") in job.trace.blocked_text(1)


def test_a_paused_watch_counts_nothing_until_it_is_started(sim):
    with long_job(sim, "healthy", options=["-q", "--mode", "watch", "--paused"]) as job:
        await_rows(job, "history", 1)
        assert job.trace.value("SELECT max(launches) FROM history") == 0
        job.trace.cuwhy("start", job.trace.path)
        await_windows(job, 1)
        assert end(job).report()["loop"]["step_operations"] == KERNELS_IN_STEP


def test_a_run_that_ends_before_any_window_says_so(sim):
    report = sim.run("basic", mode="watch").report()
    assert report["status"] == "empty"
    assert "A short run needs the default mode" in report["verdict"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--every", "5"], "--every needs --mode watch"),
        (["--mode", "watch", "--every", "0"], "--every must be more than 0"),
        (["--mode", "watch", "--every", "soon"], "--every needs a number of seconds"),
        (["--keep", "50"], "--keep needs at least 4M"),
        (["--keep", "plenty"], "--keep needs a size"),
        (["--keep", "50M", "--max-size", "50M"], "choose one of --keep"),
    ],
)
def test_bad_options_are_refused(sim, options, message):
    assert message in sim.run("basic", options=options, status=2).stderr


@pytest.mark.parametrize("name", stored_names("watched"))
def test_on_real_programs_it_finds_what_full_finds(stored, name):
    found, expected = (stored(f"{folder}/{name}").report["findings"][0] for folder in ("watched", "real"))
    assert (found["rule"], found["cause"]) == (expected["rule"], expected["cause"])
    assert found["loop_share"] == pytest.approx(expected["loop_share"], rel=0.25)


def test_diff_and_check_compare_whole_steps_and_no_lengths(stored):
    full, watched = (stored(f"{folder}/kornia_equalize").trace for folder in ("real", "watched"))
    assert "lengths are not compared" in full.cuwhy("diff", full.path, watched.path)
    kernels = json.loads(full.cuwhy("diff", "--json", watched.path, watched.path))["step"]["kernels"]
    operations = stored("watched/kornia_equalize").report["loop"]["step_operations"]
    assert sum(row["after"]["count"] for row in kernels) == pytest.approx(operations, rel=0.01)
    assert "on the part that was judged" in full.cuwhy("check", "--baseline", watched.path, watched.path)


def with_step_times(trace, folder, milliseconds):
    """Replaces the history by rows of 50 beats, with these times for a beat."""
    last = trace.row("SELECT * FROM history WHERE beat_ns ORDER BY time_ns DESC LIMIT 1")
    beat = ", ".join(str(last[key] or "NULL") for key in ("beat_function_id", "beat_api_id"))
    time, rows = trace.meta("started_ns"), []
    for index, each in enumerate([1, *milliseconds], 1):
        time += 50 * each * MS
        rows.append(f"({time}, {beat}, {50 * index}, {time}, 0, 0, {5000 * index}, {index}, 0, 0, 0, 0)")
    return edited(trace, folder, "DELETE FROM history", f"INSERT INTO history VALUES {', '.join(rows)}")


@pytest.mark.parametrize(
    ("milliseconds", "has_slowed"),
    [([10] * 6 + [50] + [10] * 5 + [50] + [10] * 5 + [50], False), ([10] * 9 + [15] * 9 + [50], True)],
    ids=["checkpoints", "slowdown"],
)
def test_a_stall_that_has_just_come_again_is_no_slowdown(stored, tmp_path, milliseconds, has_slowed):
    trace = with_step_times(stored("watched/lightning_jpeg").trace, tmp_path / "edited", milliseconds)
    assert bool(trace.report()["history"]["slowdown"]) == has_slowed
