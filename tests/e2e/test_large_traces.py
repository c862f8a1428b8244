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


def test_an_export_keeps_the_end_and_warns(run, cuwhy):
    done = cuwhy("export", run, env=limited(8800))
    assert "only the end of 1 process is exported" in done.stderr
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
