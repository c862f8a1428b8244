"""`stats`, `diff` and the report's tables fit the terminal that they print to."""

from __future__ import annotations

import contextlib
import fcntl
import os
import pty
import re
import sqlite3
import struct
import subprocess
import tarfile
import termios
import unicodedata
from collections.abc import Callable
from pathlib import Path

import pytest
from support.loops import write_loop
from support.sim import ROOT
from support.traces import HOSTILE_NAME
from support.written import WrittenTrace

Screen = Callable[..., str]
TEMPLATE = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::{}<float>, std::array<char*, 3ul> >(int)"
)
LONG_FILE = "/src/" + "a_very_long_name_" * 6 + "train.py"
DETAIL = "the ring was full because the disk could not keep up with the program, " * 3 + "and so on"


@pytest.fixture
def screen(build_dir: Path) -> Screen:
    """Runs cuwhy in a terminal of a width, checks that every line fits, and returns the text."""

    def run(width: int, *words: object, may_exceed: str = "\n") -> str:
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
        shown = b""
        with subprocess.Popen([build_dir / "bin/cuwhy", *map(str, words)], stdout=theirs) as process:
            os.close(theirs)
            with contextlib.suppress(OSError):  # how a terminal tells of its end
                while piece := os.read(ours, 1 << 16):
                    shown += piece
        os.close(ours)
        assert process.returncode == 0
        text = re.sub(r"\x1b\[\d+m|\r", "", shown.decode())
        for line in (line for line in text.splitlines() if not line.startswith(may_exceed)):
            assert sum(1 + (unicodedata.east_asian_width(letter) == "W") for letter in line) <= width, line
        return text

    return run


def write_trace(path: Path, slowness: int) -> Path:
    with WrittenTrace(path, host="node-" * 20, command=f"python {LONG_FILE} --size {slowness}") as trace:
        stack = trace.stack((LONG_FILE, 12345))
        names = [TEMPLATE.format("AddFunctor"), TEMPLATE.format("MulFunctor"), "計算" * 60, HOSTILE_NAME * 2]
        for number, name in enumerate(names, 1):
            start = number * 10**9
            trace.kernel(name, start, gpu=(start + 100, number * slowness * 10**7), stack_id=stack)
            trace.range(name, start, 1000)
            trace.call("alloc-device", start + 200, address=number, bytes=3 << 29, stack_id=stack)
        trace.add("loss_log", kind="ring-full", count=1234567, detail=DETAIL)
    return path


@pytest.fixture
def pair(tmp_path: Path) -> tuple[Path, Path]:
    return write_trace(tmp_path / "a.db", 9), write_trace(tmp_path / "b.db", 2)


@pytest.mark.parametrize("width", [36, 47, 60, 79, 80, 81, 132])
def test_long_names_fit_at_any_width(screen: Screen, pair: tuple[Path, Path], width: int) -> None:
    assert re.search(r"^計算.* 270 ms", screen(width, "stats", pair[0]), re.M)
    assert re.search(r"-210 ms .*計算", screen(width, "diff", "--all", *pair))
    assert "kernels" in screen(width, "stats", "--list")


def test_what_matters_stays_at_80_columns(screen: Screen, pair: tuple[Path, Path]) -> None:
    kernels = screen(80, "stats", "kernels", pair[0])
    assert re.search(r"^vectorized.*MulFunctor.* 1 +180 ms +20\.0 +180 ms", kernels, re.M)
    assert re.search(r"^vectorized.*AddFunctor.* 1 +90 ms +10\.0 +90 ms", kernels, re.M)
    assert kernels.endswith("Shown in a wider terminal or a pipe: min, max.\n")
    assert re.search(
        r"^a_very.*train\.py +12345 .*1\.5 GiB", screen(80, "stats", "allocations", pair[0]), re.M
    )
    losses = " ".join(screen(80, "stats", "losses", pair[0]).split())
    assert losses.endswith(f"ring-full 1,234,567 {DETAIL}")
    assert re.search(r"-700 ms +900 ms +200 ms .*train\.py:12345", screen(80, "diff", *pair))
    for verb in ("stats", "diff"):
        assert "show this help" in screen(80, verb, "--help")


def test_a_pipe_gets_every_column(
    cuwhy: Callable[..., subprocess.CompletedProcess], pair: tuple[Path, Path]
) -> None:
    lines = cuwhy("stats", "kernels", pair[0]).stdout.splitlines()
    assert lines[1].split() == [
        "name",
        "launches",
        "total",
        "percent",
        "mean",
        "min",
        "max",
        "operator",
        "short_name",
    ]
    assert lines[-1].startswith(TEMPLATE.format("AddFunctor")[:69] + "...")
    assert f"{Path(LONG_FILE).name}:12345 in step" in cuwhy("diff", *pair).stdout


def test_a_real_recording_fits(screen: Screen, tmp_path: Path) -> None:
    with tarfile.open(ROOT / "tests/traces/callback_streams.tar.xz") as archive:
        archive.extractall(tmp_path)
    slow, fixed = (tmp_path / "callback_streams" / name for name in ("slow", "fixed"))
    assert "callback_streams.cu" in screen(80, "stats", "callbacks", slow)
    assert "cudaStreamSynchronize" in screen(80, "stats", slow)
    assert re.search(r"fixed +~\d+ ms +- +callback-serialization", screen(80, "diff", slow, fixed))


@pytest.mark.parametrize("width", [60, 80])
def test_the_tables_of_a_report_fit(screen: Screen, tmp_path: Path, width: int) -> None:
    for pid in (1, 2):
        with WrittenTrace(tmp_path / f"{pid}.db", host="node-" * 20, pid=pid, ending="exit") as trace:
            stack = trace.stack((LONG_FILE, 12345))
            trace.call("graph-launch", 10, gpu=(100, 10**9), stack_id=stack)
            trace.kernel(TEMPLATE.format("AddFunctor"), 20, gpu=(100 + 10**9, 10**8), stack_id=stack)
    text = screen(width, "report", "--all", tmp_path, may_exceed="  cuwhy run")
    assert re.search(r"^ +200 ms .*AddFun.*:12345", text, re.M)
    assert re.search(r"^  node-.*:2 +worker +1\.1 s", text, re.M)


def test_kernels_stand_under_their_operator(screen: Screen, tmp_path: Path) -> None:
    lines = screen(80, "stats", "kernels", write_loop(tmp_path / "a.db", 10)).splitlines()[2:]
    assert [re.match(r" *\S+", line)[0] for line in lines] == [
        "aten::linear",
        "  gemm_kernel",
        "aten::add",
        "  add_kernel",
    ]
    assert lines[0].split()[1:5] == lines[1].split()[1:5] == ["10", "80", "ms", "80.0"]


def test_an_overview_sums_up_an_operators_lesser_kernels(screen: Screen, tmp_path: Path) -> None:
    path = write_loop(tmp_path / "a.db", 10)
    with contextlib.closing(sqlite3.connect(path)) as db, db:
        db.execute("REPLACE INTO kernel_functions (id, name) SELECT id, 'gemm' || id FROM call_log")
        db.execute("REPLACE INTO launch_shapes (id, function_id) SELECT id, id FROM call_log")
        db.execute("UPDATE call_log SET object_id = id")
    assert re.search(r"^  others +7 +56 ms", screen(80, "stats", path), re.M)
    assert "others" not in screen(80, "stats", "kernels", path)
