"""`diff` and `check --baseline` on runs of different lengths."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Callable
from pathlib import Path

import pytest
from support.loops import GEMM, write_loop
from support.sim import MS

Cuwhy = Callable[..., subprocess.CompletedProcess]


@pytest.mark.parametrize("steps", [20, 200, 2000])
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, "check passed"),
        ({"gemm_ns": 9 * MS}, "check passed"),
        ({"gemm_ns": 12 * MS}, "A step at train.py:20 grew from 15 ms to 19 ms"),
        ({"host_ns": 9 * MS}, " ms a step.\nA step at train.py:20 grew from 15 ms to 19 ms"),
    ],
)
def test_only_a_slower_step_is_a_regression(
    cuwhy: Cuwhy, tmp_path: Path, steps: int, change: dict[str, int], reason: str
) -> None:
    before = write_loop(tmp_path / "before.db", 200, host_ns=5 * MS)
    after = write_loop(tmp_path / "after.db", steps, **{"host_ns": 5 * MS} | change)
    (tmp_path / "before.json").write_text(cuwhy("report", "--json", before).stdout)
    for baseline in (before, tmp_path / "before.json"):
        done = cuwhy("check", "--baseline", baseline, after)
        assert reason in done.stdout
        assert done.returncode == ("passed" not in reason)


def test_a_baseline_without_loops_is_compared_as_a_whole(cuwhy: Cuwhy, tmp_path: Path) -> None:
    report = json.loads(cuwhy("report", "--json", write_loop(tmp_path / "short.db", 20)).stdout)
    del report["loop"], report["loops"]
    (tmp_path / "old.json").write_text(json.dumps(report))
    assert cuwhy("check", "--baseline", tmp_path / "old.json", tmp_path / "short.db").returncode == 0
    done = cuwhy("check", "--baseline", tmp_path / "old.json", write_loop(tmp_path / "long.db", 200))
    assert "Apart from start-up, the run grew from 200 ms to 2.0 s" in done.stdout


def test_a_longer_run_has_the_same_step_and_findings(cuwhy: Cuwhy, tmp_path: Path) -> None:
    runs = [write_loop(tmp_path / f"{steps}.db", steps, host_ns=5 * MS) for steps in (100, 1000)]
    result = json.loads(cuwhy("diff", "--json", *runs).stdout)
    assert [(row["change"], row["each_step"]) for row in result["findings"]] == [("same", True)]
    assert result["achieved_saving_s"] == pytest.approx(-13.5, rel=0.01)
    assert all(abs(row["change_s"]) < 1e-4 for row in result["step"]["kernels"])
    text = cuwhy("diff", *runs).stdout
    assert text.startswith("A step at train.py:20 went from 15 ms to 15 ms: no real change.")
    assert "with 100 steps to 15.1 s with 1,000." in text
    assert "by kernel" not in text


def test_a_fix_is_measured_by_the_step(cuwhy: Cuwhy, tmp_path: Path) -> None:
    runs = (
        write_loop(tmp_path / "a.db", 100, host_ns=5 * MS),
        write_loop(tmp_path / "b.db", 500, gemm_ns=7 * MS),
    )
    result = json.loads(cuwhy("diff", "--json", *runs).stdout)
    (loop,) = result["loops"]
    assert (loop["predicted_saving_s"], loop["achieved_saving_s"]) == pytest.approx((0.005, 0.006), rel=0.03)
    kernel = result["step"]["kernels"][0]
    assert (kernel["after"]["name"], kernel["after"]["count"]) == (GEMM, pytest.approx(1))
    assert kernel["change_s"] == pytest.approx(-0.001)
    text = cuwhy("diff", *runs).stdout
    assert "ms/step" in text
    assert "GPU time by kernel, graph or copy, for one step" in text


def test_runs_of_one_length_keep_the_tables_of_the_whole_run(cuwhy: Cuwhy, tmp_path: Path) -> None:
    runs = write_loop(tmp_path / "a.db", 100), write_loop(tmp_path / "b.db", 100, gemm_ns=7 * MS)
    assert json.loads(cuwhy("diff", "--json", *runs).stdout)["step"] is None
    assert "-100 ms  800 ms  700 ms" in cuwhy("diff", *runs).stdout
