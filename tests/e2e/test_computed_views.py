"""The views that the analyzer works out, and the tables of `stats` that are built on them."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest
from support.loops import FIRST_STEP_NS, GEMM, LIBRARY_LINE, PACKAGES, STEP_LINE, write_loop
from support.sim import MS, ROOT, US
from support.written import WrittenTrace, printed_rows

Cuwhy = Callable[..., subprocess.CompletedProcess]
Query = Callable[..., list[tuple]]
STEP_NS = 10 * MS + 12 * US
LAYERS = f"{PACKAGES}/vision/layers.py"


@pytest.fixture
def query(cuwhy: Cuwhy, tmp_path: Path) -> Query:
    """Runs a query on the folder, which at first holds one process of 30 steps."""
    write_loop(tmp_path / "a.db", 30)
    return lambda sql, *options: printed_rows(cuwhy("sql", "-f", "json", *options, tmp_path, sql))


def test_a_step_has_its_times_counts_and_line(query: Query) -> None:
    start = FIRST_STEP_NS + 4 * STEP_NS
    assert query("SELECT * FROM steps WHERE number = 5") == [
        ("node:1", 0, 5, start, start + STEP_NS, STEP_NS, 10 * MS, 3, 2, "/src/train.py", STEP_LINE, "train")
    ]


def test_steps_agree_with_the_report(query: Query, cuwhy: Cuwhy, tmp_path: Path) -> None:
    loop = json.loads(cuwhy("report", "--json", tmp_path).stdout)["loop"]
    (row,) = query("SELECT count(*), avg(duration_ns) / 1e9, avg(gpu_busy_ns) / 1e9 FROM steps")
    assert row == pytest.approx((loop["steps"], loop["step_s"], loop["gpu_step_s"]))


@pytest.mark.parametrize("processes", [1, 2])
@pytest.mark.parametrize(
    ("sql", "each"),
    [
        ("SELECT count(*) FROM steps", 30),
        ('SELECT count(*) FROM "STEPS" JOIN processes USING (process)', 30),
        ("SELECT count(*) FROM call_details", 91),
        ("SELECT count(*) FROM stack_details WHERE operator NOT NULL", 2),
        ("SELECT count(*) FROM operations WHERE step = 3", 2),
        ("SELECT count(*) FROM kernels JOIN call_details USING (call_id) WHERE operator = 'aten::add'", 30),
    ],
)
def test_a_view_is_filled_however_it_is_read(
    query: Query, tmp_path: Path, processes: int, sql: str, each: int
) -> None:
    if processes > 1:
        write_loop(tmp_path / "b.db", 30, pid=2)
    assert query(sql) == [(each * processes,)]


def test_other_queries_fill_nothing(query: Query) -> None:
    sql = "SELECT (SELECT count(*) FROM computed_steps) AS steps, count(*) FROM kernels"
    assert query(sql) == [(0, 60)]


def test_a_part_keeps_the_numbers_of_the_whole_run(query: Query) -> None:
    part = ("--from", "0.195", "--to", "0.225")
    assert query("SELECT number FROM steps", *part) == [(11,), (12,), (13,)]
    assert query("SELECT min(step), count(*) FROM operations", *part) == [(11, 6)]
    assert query("SELECT call_id FROM call_details", *part) == query("SELECT id FROM calls", *part)
    assert query("SELECT * FROM steps", "--from", "100") == []


def test_a_launch_has_its_operator_and_library_line(query: Query) -> None:
    assert query(
        "SELECT name, operator, library_file, library_line, line FROM operations WHERE step = 2"
    ) == [
        (GEMM, "aten::linear", LAYERS, LIBRARY_LINE, STEP_LINE),
        ("add_kernel", "aten::add", None, None, STEP_LINE + 1),
    ]


def test_a_timed_node_has_the_library_line_that_captured_it(cuwhy: Cuwhy, tmp_path: Path) -> None:
    with WrittenTrace(tmp_path / "a.db", graph_nodes=1) as trace:
        launch = trace.call("graph-launch", 100, gpu=(200, 90), stack_id=trace.stack(("/app.py", 9)))
        captured = trace.stack((LAYERS, 7), ("/app.py", 3))
        trace.add("node_runs", work_id=launch, kind="kernel", duration_ns=80, stack_id=captured)
    rows = printed_rows(cuwhy("stats", "libraries", "-f", "json", tmp_path))
    assert rows == [(LAYERS, 7, "step", 1, 80, 100.0, None)]
    assert printed_rows(cuwhy("stats", "steps", "-f", "json", tmp_path)) == []


def test_stats_has_steps_operators_and_library_lines(cuwhy: Cuwhy, tmp_path: Path) -> None:
    write_loop(tmp_path / "a.db", 30)

    def table(name: str) -> list[tuple]:
        return printed_rows(cuwhy("stats", name, "-f", "json", tmp_path))

    times = (30 * STEP_NS, STEP_NS, STEP_NS, STEP_NS, 10 * MS)
    assert table("steps") == [("node:1", 0, "/src/train.py", STEP_LINE, "train", 30, *times, 2)]
    assert table("operators") == [
        ("aten::linear", 30, 240 * MS, 80.0, 150 * US),
        ("aten::add", 30, 60 * MS, 20.0, 150 * US),
    ]
    assert table("libraries") == [(LAYERS, LIBRARY_LINE, "project", 30, 240 * MS, 80.0, 150 * US)]
    assert [row[-2:] for row in table("kernels")] == [
        ("aten::linear", "gemm_kernel"),
        ("aten::add", "add_kernel"),
    ]


@pytest.mark.parametrize("view", ["steps", "operations", "call_details", "stack_details"])
def test_each_column_is_documented(query: Query, view: str) -> None:
    manual = (ROOT / "docs/trace-schema.md").read_text()
    columns = [row[1] for row in query(f"PRAGMA table_info({view})")]
    assert columns[0] == "process"
    assert [name for name in [view, *columns] if f"`{name}`" not in manual] == []


def test_samples_follow_the_part(cuwhy: Cuwhy, tmp_path: Path) -> None:
    path = write_loop(tmp_path / "a.db", 30, host_ns=10 * MS, samples=(("running", None),))
    assert printed_rows(cuwhy("sql", "-f", "json", "--to", "0.15", path, "SELECT count(*) FROM samples")) == [
        (3,)
    ]
