"""The flame graphs of real recordings hold the time that the report accounts for."""

from __future__ import annotations

import json
import re
import subprocess
import tarfile
from collections.abc import Callable
from pathlib import Path

import pytest
from support.sim import ROOT


@pytest.mark.parametrize("part", [(), ("--from", "0.6")])
@pytest.mark.parametrize(
    "name", ["torch_slow_loader", "healthy_torch_train", "threads_default_stream", "jax_readback"]
)
def test_idle_and_busy_time_add_up(
    cuwhy: Callable[..., subprocess.CompletedProcess], tmp_path: Path, name: str, part: tuple[str, ...]
) -> None:
    with tarfile.open(ROOT / f"tests/traces/{name}.tar.xz") as archive:
        archive.extractall(tmp_path)
    trace = max((tmp_path / name).rglob("*.db"), key=lambda path: path.stat().st_size)
    page = cuwhy("report", "--html", "-", *part, trace).stdout
    report = json.loads(re.search(r'application/json">(.*?)</script>', page)[1])
    graphs = {(graph["of"], graph["part"]): graph for graph in report["flames"]["graphs"]}
    assert graphs["idle", "run"]["seconds"] == pytest.approx(
        report["wall_s"] - report["gpu_busy_s"], rel=0.001
    )
    assert graphs["gpu", "run"]["seconds"] >= 0.999 * report["gpu_busy_s"]
    for graph in report["flames"]["graphs"]:
        room = [round(graph["seconds"] * 1e9)]
        for parent, _, width in graph["bars"]:
            room[parent] -= width
            room.append(width)
        assert min(room) >= 0
