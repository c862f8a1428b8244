"""A large trace is loaded in a piece. CUWHY_MAX_LAUNCHES makes small ones count as large."""

import json
import os
import shutil
import signal
import sqlite3
import subprocess

import pytest
from support.ranks import ALL_REDUCE, LAUNCH, LOAD, MS, REDUCE, train, written_ranks
from support.sim import eventually
from support.written import WrittenTrace, assert_refused

US = 1000
START, STEP, STEPS = 100 * MS, 200 * US, 1000
SCRIPT = "/home/user/train.py"


def limited(launches):
    return os.environ | {"CUWHY_MAX_LAUNCHES": str(launches)}


def write_run(path, **meta):
    """Each step of 200 us launches ten kernels of 10 us, and waits. Steps 400 to 499 are in a range."""
    with WrittenTrace(path, command=f"python {SCRIPT}", **meta) as trace:
        trace.add("threads", id=1, tid=1)
        stacks = [trace.stack((SCRIPT, line)) for line in range(1, 14)]
        shape = trace.add("launch_shapes", function_id=trace.function("work"))
        trace.call("alloc-device", 1, address=1 << 30, bytes=4096, stack_id=stacks[11])
        trace.call("alloc-device", 100, address=2 << 30, bytes=512, stack_id=stacks[12])
        trace.call("free-device", 200, address=2 << 30, stack_id=stacks[12])
        for step in range(STEPS):
            now = START + step * STEP
            for at in range(10):
                launch = now + at * 12 * US
                gpu = (launch + 5 * US, 10 * US)
                trace.call("launch", launch, 4 * US, gpu=gpu, object_id=shape, stack_id=stacks[at])
            trace.call("context-sync", now + 120 * US, 5 * US, stack_id=stacks[10])
        trace.range("middle", START + 400 * STEP, 100 * STEP - US)
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("large") / "a.db")


@pytest.fixture
def report(cuwhy):
    def make(trace, *options, limit=""):
        done = cuwhy("report", "--json", *options, trace, env=limited(limit))
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return make


def edited(run, folder, sql):
    path = shutil.copy(run, folder)
    db = sqlite3.connect(path)
    db.executescript(sql)
    db.close()
    return path


@pytest.mark.parametrize("part", [("--from", "0.18", "--to", "0.2"), ("--range", "middle")])
def test_a_part_is_judged_alike_from_its_piece(run, report, part):
    whole, piece = report(run, *part), report(run, *part, limit=20_000)
    assert piece["gpu_busy_s"] == pytest.approx(0.01, abs=1e-5)
    for key in ("verdict", "wall_s", "gpu_busy_s", "time", "loop", "findings", "top_gpu_work", "partial"):
        assert piece[key] == whole[key], key
    # The block that was freed before the piece is not loaded, and the one that lives on is.
    assert (whole["memory"]["peak_bytes"], piece["memory"]["peak_bytes"]) == (4608, 4096)


def test_a_part_that_the_run_lacks_is_refused(run, cuwhy):
    assert_refused(cuwhy("report", "--from", "9", run, env=limited(20_000)), "the trace lasts 0.300 s")
    assert_refused(cuwhy("report", "--range", "no", run, env=limited(1000)), 'no NVTX range named "no"')


def test_the_times_of_cupti_and_of_events_are_both_found(run, report, tmp_path):
    mixed = edited(
        run,
        tmp_path,
        "UPDATE call_log SET work_id = work_id + 1000000 WHERE work_id % 2;"
        "UPDATE gpu_times SET work_id = work_id + 1000000 WHERE work_id % 2",
    )
    assert report(mixed, "--range", "middle", limit=20_000)["gpu_busy_s"] == pytest.approx(0.01)


def test_a_run_at_the_limit_is_judged_whole(run, report):
    assert report(run, limit=10_000) == report(run)


def test_a_run_over_the_limit_is_judged_from_its_end(run, report, cuwhy, tmp_path):
    cut = report(run, limit=8800)
    assert cut["partial"]
    assert cut["status"] in ("findings", "incomplete")
    assert cut["processes"][0]["judged"] == pytest.approx(
        {"from_s": 0.26, "to_s": 0.299925, "skipped_s": 0.26, "calls": 2200, "max_launches": 8800}
    )
    assert cut["gpu_busy_s"] == pytest.approx(0.02, abs=1e-5)
    assert cut["loop"]["step_s"] == pytest.approx(200e-6, rel=0.01)
    assert cut["verdict"].startswith("In the last part, which alone was judged, train.py: ")
    said = "Only the last 40 ms of 300 ms (13%) was judged, from 0.26 s on"
    assert said in cuwhy("report", run, env=limited(8800)).stdout
    cuwhy("report", "--html", tmp_path / "page.html", run, env=limited(8800))
    assert said in (tmp_path / "page.html").read_text()


def test_an_early_error_and_the_ending_are_still_told(run, report, tmp_path):
    failed = edited(
        run, tmp_path, "UPDATE call_log SET result = 700 WHERE id = 4; INSERT INTO meta VALUES ('signal', 9)"
    )
    cut = report(failed, limit=8800)
    assert [alert["kind"] for alert in cut["alerts"]] == ["ending", "error", "partial"]
    error = cut["processes"][0]["first_error"]
    assert (error["code"], error["location"]["line"]) == (700, 1)


def test_check_and_diff_say_what_they_did_not_see(run, report, cuwhy, tmp_path):
    (tmp_path / "base.json").write_text(json.dumps(report(run)))
    done = cuwhy("check", "--baseline", tmp_path / "base.json", run, env=limited(8800))
    assert (done.returncode, done.stdout.splitlines()[0]) == (
        0,
        "cuwhy check passed, on the part that was judged.",
    )
    assert "Only the last 40 ms" in done.stdout
    (tmp_path / "base.json").write_text(json.dumps(report(run) | {"loops": [], "loop": None}))
    done = cuwhy("check", "--baseline", tmp_path / "base.json", run, env=limited(8800))
    assert (done.returncode, "The times cannot be compared" in done.stdout) == (1, True)
    text = cuwhy("diff", run, run, env=limited(8800)).stdout
    assert "lengths are not compared" in text
    assert "After: Only the last 40 ms" in text


def test_a_finding_before_a_baselines_part_is_not_new(report, cuwhy, tmp_path):
    with WrittenTrace(tmp_path / "a.db", command=f"python {SCRIPT}") as trace:
        trace.add("threads", id=1, tid=1)
        stacks = [trace.stack((SCRIPT, line)) for line in range(1, 14)]
        shape = trace.add("launch_shapes", function_id=trace.function("work"))
        for turn in range(1000):
            now = 1 + turn * 2 * MS
            block = {"address": 1 << 30, "bytes": 4096}
            trace.call("alloc-device", now, 900 * US, stack_id=stacks[0], **block)
            trace.call("launch", now + MS, US, gpu=(now + MS, 10 * US), object_id=shape, stack_id=stacks[1])
            trace.call("free-device", now + MS + 50 * US, 900 * US, stack_id=stacks[2], **block)
        for launch in range(5000):
            now = 2000 * MS + launch * 100 * US
            trace.call("launch", now, US, gpu=(now + US, 99 * US), object_id=shape, stack_id=stacks[3])
    assert [finding["rule"] for finding in report(tmp_path / "a.db")["findings"]] == ["allocation-churn"]
    (tmp_path / "base.json").write_text(json.dumps(report(tmp_path / "a.db", limit=2000)))
    done = cuwhy("check", "--baseline", tmp_path / "base.json", tmp_path / "a.db")
    assert done.stdout.startswith("cuwhy check passed, on the part that was judged."), done.stdout
    assert "what came before it is not compared" in " ".join(done.stdout.split())


def write_steps(path, in_step, at_end=None):
    """Each step has ten launches, after what `in_step` adds. `at_end` is given the time of the end."""
    with WrittenTrace(path, command=f"python {SCRIPT}") as trace:
        trace.add("threads", id=1, tid=1)
        trace.add("devices", id=0, name="GPU", memory_bytes=2000 << 20)
        stacks = [trace.stack((SCRIPT, line)) for line in range(1, 14)]
        shape = trace.add("launch_shapes", function_id=trace.function("work"))
        for step in range(STEPS):
            now = START + step * STEP
            in_step(trace, step, now, stacks[0])
            for at in range(1, 11):
                launch = now + at * 12 * US
                gpu = (launch + 5 * US, 10 * US)
                trace.call("launch", launch, 4 * US, gpu=gpu, object_id=shape, stack_id=stacks[at])
        if at_end:
            at_end(trace, START + STEPS * STEP, stacks[12])
    return path


def allocate(trace, step, now, stack):
    trace.call("alloc-device", now, address=(step + 1) << 20, bytes=1 << 20, stack_id=stack)


def free_all(trace, now, stack):
    for step in range(STEPS):
        trace.call("free-device", now + step * US, address=(step + 1) << 20, stack_id=stack)


def leaks(findings):
    return [finding["summary"] for finding in findings if finding["cause"] == "leak"]


def test_a_leak_of_tensors_is_weighed_by_the_whole_run(tmp_path, report):
    def keep(trace, step, now, stack):
        place = {"thread_id": 1, "device": 0, "address": (step + 1) << 20, "stack_id": stack}
        trace.add("tensor_log", time_ns=now, bytes=1 << 20, **place)

    (leak,) = leaks(report(write_steps(tmp_path / "a.db", keep), limit=2000)["findings"])
    assert "has reached 1000 MiB" in leak or "has reached 999 MiB" in leak
    assert "counted from the start of the judged part" in leak


def test_memory_that_is_freed_after_the_piece_is_no_finding(tmp_path, report):
    trace = write_steps(tmp_path / "a.db", allocate, free_all)
    for limit in ("", 20_000):
        part = report(trace, "--to", "0.2", limit=limit)
        assert (len(leaks(part["findings"])), len(leaks(part["notes"]))) == (0, 1)


def test_a_long_clean_up_does_not_crowd_out_the_steps(tmp_path, report):
    cut = report(write_steps(tmp_path / "a.db", allocate, free_all), limit=2200)
    assert cut["processes"][0]["judged"]["calls"] == 550 + STEPS
    assert cut["gpu_busy_s"] == pytest.approx(0.005, abs=2e-5)


def test_a_launch_that_ran_before_the_piece_is_no_start_up(run, report, tmp_path):
    rare = edited(
        run,
        tmp_path,
        "UPDATE call_log SET stack_id = 13 WHERE id IN (4 + 110, 4 + 11 * 700);"
        "UPDATE call_log SET start_ns = start_ns + 5000000 WHERE id > 4 + 11 * 700;"
        "UPDATE gpu_times SET start_ns = start_ns + 5000000 WHERE work_id >= 4 + 11 * 700;"
        "UPDATE call_log SET duration_ns = 5004000 WHERE id = 4 + 11 * 700",
    )
    part = ("--from", "0.23", "--to", "0.25")
    assert report(rare, *part, limit=20_000)["time"] == report(rare, *part)["time"]


def test_a_part_whose_later_calls_have_new_stacks_is_read(run, report, tmp_path):
    """Stacks outside the part are first resolved while its loops are being chosen."""
    trace = shutil.copy(run, tmp_path)
    with sqlite3.connect(trace) as db:
        frames = json.dumps([1 + at % 13 for at in range(100)])
        new = db.execute("INSERT INTO stacks (python) VALUES (?)", [frames]).lastrowid
        db.execute("UPDATE call_log SET stack_id = ? WHERE id >= 4 + 11 * 500", [new])
    db.close()
    assert report(trace, "--to", "0.19999")["loop"]["location"]["file"] == SCRIPT


@pytest.mark.parametrize("limit", range(2000, 2036, 4))
def test_timers_pair_alike_wherever_the_piece_begins(tmp_path, report, limit):
    """Most timers start and stop on one line, as with macros, so the order of the reads decides."""

    def timed(line):
        return [(line, "read"), (line, "launch"), (line, "sync"), (line, "read")]

    lines = [*timed(1), *timed(2), (3, "read"), (4, "launch"), (5, "read"), *timed(6), *timed(7)]
    with WrittenTrace(tmp_path / "a.db", command=f"python {SCRIPT}") as trace:
        trace.add("threads", id=1, tid=1)
        shape = trace.add("launch_shapes", function_id=trace.function("work"))
        stacks = [trace.stack((SCRIPT, line)) for line, _ in lines]
        for step in range(STEPS):
            now = START + step * 10 * MS
            for stack, (_, what) in zip(stacks, lines):
                now += 2 * US
                if what == "read":
                    trace.add("clock_reads", thread_id=1, time_ns=now, stack_id=stack, skipped=0)
                elif what == "launch":
                    trace.call("launch", now, US, gpu=(now + US, 200 * US), object_id=shape, stack_id=stack)
                else:
                    trace.call("context-sync", now, MS, stack_id=stack)
                    now += MS

    def timers(made):
        return {each["location"]["line"] for each in made["findings"] if each["rule"] == "misleading-timer"}

    assert timers(report(tmp_path / "a.db", limit=limit)) == timers(report(tmp_path / "a.db"))


def test_an_export_keeps_the_end_and_warns(run, cuwhy):
    done = cuwhy("export", run, env=limited(8800))
    assert "only the end of 1 process is exported" in done.stderr
    assert "CUWHY_MAX_LAUNCHES=1000000000" in done.stderr
    whole = cuwhy("export", run, env=limited(1000000000))
    assert (whole.stdout, whole.stderr) == (cuwhy("export", run).stdout, "")
    assert sum(event.get("cat") == "kernel" for event in json.loads(done.stdout)["traceEvents"]) == 2000


@pytest.mark.parametrize("longer", [0, 1])
def test_collectives_match_where_the_pieces_begin_apart(tmp_path, report, longer):
    with written_ranks(tmp_path, 2) as ranks:
        now = train(ranks, 1500, host_ms=lambda rank, _: 5 * rank)
        for extra in range(100):
            ranks[longer].sync(now + extra, now + extra + 1)
        now += MS
        ranks[0].launch(ALL_REDUCE, REDUCE, now + LAUNCH)
        ranks[1].run_at(ranks[1].stacks[LOAD], now, now + 30_000 * MS)
        for rank in ranks:
            rank.end(now + 30_000 * MS, ending="cut-short", signal=9)
    cut = report(tmp_path, limit=2000)
    assert cut["partial"]
    assert [(row["number"], row["ranks"]) for row in cut["hang"]["waiting"]] == [(1501, [0])]
    assert cut["hang"] == report(tmp_path)["hang"]
    collectives = cut["collectives"]
    assert (collectives["unmatched"], collectives["late"][0]["rank"]) == (1, 1)
    assert collectives["waiting_s"] / collectives["count"] == pytest.approx(0.0025, rel=0.01)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE call_log SET start_ns = 9223372036854775807 - id * id % 977, duration_ns = 1 << 62",
        "UPDATE call_log SET id = -9223372036854775808 WHERE id = 1;"
        "UPDATE call_log SET id = 9223372036854775807, work_id = 9223372036854775807 WHERE id = 9",
        "UPDATE call_log SET id = -id, start_ns = 'x'",
    ],
)
def test_wild_rows_give_a_report_or_an_error(run, cuwhy, tmp_path, damage):
    trace = edited(run, tmp_path, damage)
    for part in ((), ("--from", "0.18", "--to", "1e300")):
        done = cuwhy("report", *part, trace, env=limited(1000))
        assert (done.returncode, done.stderr[:7]) in ((0, ""), (2, "cuwhy: "))


def test_a_running_program_is_read_from_a_copy_of_any_size(run, report, tmp_path):
    running = edited(run, tmp_path, "UPDATE meta SET value = 'running' WHERE key = 'ending'")
    (tmp_path / "a.db-rings").touch()
    assert report(running, limit=1100)["processes"][0]["judged"]["from_s"] == pytest.approx(0.295)


def test_a_limit_that_is_no_number_is_refused(run, cuwhy):
    assert_refused(cuwhy("report", run, env=limited("1M")), "CUWHY_MAX_LAUNCHES needs a whole number")


def test_ctrl_c_removes_a_half_written_export(run, build_dir, tmp_path):
    """A warning about the unreadable file goes into a full pipe, which holds the export at its start."""
    shutil.copy(run, tmp_path)
    (tmp_path / "b.db").write_text("no trace")
    output = tmp_path / "timeline.json"
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(writer, b"x" * 4096)
    os.set_blocking(writer, True)
    with subprocess.Popen(
        [build_dir / "bin/cuwhy", "export", "-o", output, tmp_path],
        stderr=writer,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as export:
        try:
            eventually(output.exists)
        finally:
            export.send_signal(signal.SIGINT)
    os.close(reader)
    os.close(writer)
    assert (export.returncode, output.exists()) == (-signal.SIGINT, False)
