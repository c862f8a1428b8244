"""`cuwhy stats`, on traces whose sums are known."""

import contextlib
import json
import sqlite3

import pytest
from support.written import DEVICE, INCLUDE, PINNED, WrittenTrace, assert_refused, printed_rows


def write_process(path, pid):
    with WrittenTrace(path, pid=pid) as trace:
        first, second = trace.stack(("/app.py", 1)), trace.stack(("/app.py", 2))
        trace.call("alloc-device", 100, address=1, bytes=1024, stack_id=first)
        trace.call("alloc-device", 200, address=2, bytes=1024, stack_id=first)
        trace.call("free-device", 300, duration=30, address=1)
        trace.call("alloc-device", 400, address=3, bytes=512, stack_id=second)
        trace.kernel("big", 1000, gpu=(1100, 500), stack_id=first)
        trace.kernel("big", 2000, gpu=(2300, 300), stack_id=first)
        trace.kernel("small", 3000, gpu=(3050, 200), stack_id=second)
        trace.call(
            "copy", 4000, gpu=(4100, 100), bytes=2000, flags=PINNED << 11 | DEVICE << 8, stack_id=second
        )
        trace.call("graph-launch", 5000, gpu=(5100, 900), object_id=1, stack_id=second)
        callback = trace.call("callback", 6000, stack_id=first)
        trace.add("callback_runs", call_id=callback, start_ns=6100, duration_ns=70, cpu_ns=20, gil_ns=40)
        for start, result in [(7000, 0), (8000, 6)]:
            compile_call = trace.call("compile", start, duration=600, result=result, stack_id=second)
            trace.add(
                "compile_log",
                call_id=compile_call,
                compiler="nvrtc",
                name="k.cu",
                version="13.0",
                source_hash=5,
            )
        trace.range("step", 1900, 1500)
        trace.range("step", 1950, 100)


@pytest.fixture
def trace(tmp_path):
    write_process(tmp_path / "a.db", 1)
    return tmp_path


EXPECTED = {
    "kernels": [
        ("big", 2, 800, 80.0, 400, 300, 500, None, "big"),
        ("small", 1, 200, 20.0, 200, 200, 200, None, "small"),
    ],
    "lines": [("/app.py", 2, "step", 3, 1200, 60.0), ("/app.py", 1, "step", 2, 800, 40.0)],
    "copies": [("host-to-device", "pinned", "device", 1, 2000, 100, 10, 20.0)],
    "latency": [("big", 2, 10, 100, 200, 300), ("small", 1, 10, 50, 50, 50)],
    "graphs": [("node:1", 1, 0, 1, 1, 10, 10, 900)],
    "callbacks": [(None, "/app.py", 1, "step", 1, 70, 70, 20, 40)],
    "allocations": [
        ("/app.py", 1, "step", "device", 1024, 2, 20, 30, 1, 1024),
        ("/app.py", 2, "step", "device", 512, 1, 10, None, 1, 512),
    ],
    "memory": [("node:1", "device", 0, 3, 2560, 2048, 2, 1536)],
    "compiles": [("k.cu", "nvrtc", "13.0", "/app.py", 2, "step", 2, 1, 1, 1200, 600)],
    "ranges": [("step", None, 2, 1600, 800, 100, 1500)],
    "losses": [],
}


@pytest.mark.parametrize("report", EXPECTED)
def test_report(cuwhy, trace, report):
    assert printed_rows(cuwhy("stats", report, "--format", "json", trace)) == EXPECTED[report]


def test_apis_are_ranked_by_time(cuwhy, trace):
    assert printed_rows(cuwhy("stats", "apis", "-f", "json", "-n", 1, trace)) == [
        ("api-compile", 2, 1200, 600, 600, 1)
    ]


def test_every_report_file_is_listed_and_documented(cuwhy):
    files = {path.stem for path in INCLUDE.parent.glob("analyzer/trace/reports/*.sql")}
    assert {line.split()[0] for line in cuwhy("stats", "--list").stdout.splitlines()} == files
    manual = (INCLUDE.parent / "docs/commands.md").read_text()
    help_text = cuwhy("stats", "--help").stdout
    assert [name for name in files if f"`{name}`" not in manual or name not in help_text] == []


def test_all_reports_of_a_folder_form_one_array(cuwhy, trace):
    write_process(trace / "b.db", 2)
    rows = json.loads(cuwhy("stats", "--format", "json", trace).stdout)
    assert {row["report"] for row in rows} - {"steps", "layers"} == {"apis", *EXPECTED} - {"losses"}
    assert [row["total_ns"] for row in rows if row["report"] == "kernels"] == [1600, 400]
    assert [row["peak_bytes"] for row in rows if row["report"] == "memory"] == [2048, 2048]


def test_a_table_has_units(cuwhy, trace):
    assert cuwhy("stats", "memory", trace).stdout.split()[-6:] == ["KiB", "2", "KiB", "2", "1.5", "KiB"]
    assert "800 ns" in cuwhy("stats", trace).stdout


def test_a_range_holds_only_its_own_process(cuwhy, trace):
    with WrittenTrace(trace / "b.db", pid=2) as other:
        other.kernel("elsewhere", 2000, gpu=(2100, 5))
    rows = printed_rows(cuwhy("stats", "kernels", "--range", "step", "-f", "json", trace))
    assert [row[:3] for row in rows] == [("big", 1, 300), ("small", 1, 200)]


def test_timed_nodes_count_at_their_own_line(cuwhy, tmp_path):
    with WrittenTrace(tmp_path / "a.db", graph_nodes=1) as written:
        launch = written.call("graph-launch", 100, gpu=(200, 90), stack_id=written.stack(("/app.py", 9)))
        written.add(
            "node_runs", work_id=launch, kind="kernel", duration_ns=80, stack_id=written.stack(("/app.py", 3))
        )
    assert printed_rows(cuwhy("stats", "lines", "-f", "json", tmp_path)) == [
        ("/app.py", 3, "step", 1, 80, 100.0)
    ]


def test_bad_input(cuwhy, trace):
    assert_refused(cuwhy("stats", "kernals", trace), "no report 'kernals'")
    assert_refused(cuwhy("stats", "--range", "stop", trace), "no NVTX range named 'stop'")
    assert_refused(cuwhy("stats", "--format", "xml", trace), "table, csv or json")
    assert_refused(cuwhy("stats"), "needs a TRACE")


def write_work_on_a_library_thread(path):
    """Lines 7 and 8 each wait for kernels of one library stack. Line 9 makes a call and does not wait."""
    with WrittenTrace(path) as trace:
        library = trace.add("binaries", path="/env/site-packages/torch/lib/libtorch_cpu.so")
        engine = trace.add("stacks", native=f"[{trace.add('frames', binary_id=library, address=1)}]")
        for line, start in [(7, 1000), (8, 2000), (7, 3000)]:
            stack = trace.stack(("/app.py", line))
            trace.add("waits", thread_id=1, start_ns=start, duration_ns=500, kind="thread", stack_id=stack)
            trace.kernel("k", start + 100, gpu=(start + 200, 10 * line), thread_id=2, stack_id=engine)
        trace.call("event-record", 4000, stack_id=trace.stack(("/app.py", 9)))
        trace.kernel("k", 4100, gpu=(4200, 5), thread_id=2, stack_id=engine)


@pytest.mark.parametrize("has_table", [True, False])
def test_work_on_a_library_thread_counts_at_the_line_that_waits(cuwhy, tmp_path, has_table):
    write_work_on_a_library_thread(tmp_path / "a.db")
    if not has_table:
        with contextlib.closing(sqlite3.connect(tmp_path / "a.db")) as db:
            db.executescript("PRAGMA user_version = 1; DROP TABLE call_blame")
            db.executescript("INSERT INTO meta VALUES ('symbolized', 1)")
    lines = printed_rows(cuwhy("stats", "lines", "-f", "json", tmp_path))
    assert [(line, gpu_ns) for _, line, _, _, gpu_ns, _ in lines] == [(7, 140), (8, 80), (9, 5)]
    totals = json.loads(cuwhy("diff", "--json", tmp_path, tmp_path).stdout)["lines"]
    assert {row["after"]["location"]["line"]: row["after"]["count"] for row in totals} == {7: 2, 8: 1, 9: 2}


def test_an_error_on_a_library_thread_is_at_the_line_that_waits(cuwhy, tmp_path):
    write_work_on_a_library_thread(tmp_path / "a.db")
    with contextlib.closing(sqlite3.connect(tmp_path / "a.db")) as db:
        db.executescript("UPDATE call_log SET result = 700 WHERE id = 2")
    (process,) = json.loads(cuwhy("report", "--json", tmp_path).stdout)["processes"]
    error = process["first_error"]
    assert (error["location"]["line"], error["last_launch"]["location"]["line"]) == (8, 7)


def test_a_single_report_warns_of_losses(cuwhy, tmp_path):
    with WrittenTrace(tmp_path / "a.db") as written:
        written.add("loss_log", kind="size-limit", count=5)
    assert "the trace is incomplete (size-limit)" in cuwhy("stats", "kernels", tmp_path).stderr
    assert cuwhy("stats", "losses", tmp_path).stderr == ""


def test_a_report_without_its_trace_is_told_apart(cuwhy, tmp_path):
    for words in (["kernels"], [tmp_path, "kernels"]):
        assert_refused(cuwhy("stats", *words, cwd=tmp_path), "needs a TRACE as its last word")


def test_shutting_down_is_no_failed_call(cuwhy, tmp_path):
    with WrittenTrace(tmp_path / "a.db") as written:
        for result in (4, 1):
            written.call("free-device", 100, result=result)
        written.db.execute("UPDATE apis SET driver_name = 'cuMemFree_v2'")
    assert printed_rows(cuwhy("stats", "apis", "-f", "json", tmp_path))[0][-1] == 1
