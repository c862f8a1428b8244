"""Baselines and suppression files from release 0.1.0 keep matching."""

from __future__ import annotations

import json
import subprocess
import tarfile
from collections.abc import Callable
from pathlib import Path

import pytest

Cuwhy = Callable[..., subprocess.CompletedProcess]
TRACES = Path(__file__).resolve().parent.parent / "traces"
ARCHIVES = sorted(path.name for path in TRACES.glob("released/*.tar.xz"))


def unpack(name: str, into: Path) -> Path:
    folder = into / name.removesuffix(".tar.xz")
    for path in (TRACES / "released" / name, TRACES / name):
        if not (folder / "slow").exists():
            with tarfile.open(path) as archive:
                archive.extractall(into)
    return folder


@pytest.mark.parametrize("archive", ARCHIVES)
def test_the_same_recording_passes(cuwhy: Cuwhy, tmp_path: Path, archive: str) -> None:
    folder = unpack(archive, tmp_path)
    done = cuwhy("check", "--baseline", folder / "baseline.json", folder / "slow")
    assert done.returncode == 0, done.stdout

    # What was only a note needed no line in the file, and may be a finding now.
    accepted = folder / "accepted.txt"
    rules = [f"--rule={line.split('/')[0]}" for line in accepted.read_text().splitlines()]
    done = cuwhy("check", "--suppressions", accepted, *rules, folder / "slow")
    assert "matches no finding" not in done.stdout
    assert done.returncode == 0 or not rules, done.stdout


@pytest.mark.parametrize(
    ("archive", "dropped", "rule"),
    [
        ("liger_rope_length.tar.xz", ["findings", "notes"], "slow-jit"),
        ("minife.tar.xz", ["notes"], "hidden-sync"),
    ],
)
def test_what_the_baseline_lacks_is_new(
    cuwhy: Cuwhy, tmp_path: Path, archive: str, dropped: list[str], rule: str
) -> None:
    folder = unpack(archive, tmp_path)
    baseline = json.loads((folder / "baseline.json").read_text())
    (folder / "lacking.json").write_text(json.dumps(baseline | dict.fromkeys(dropped, [])))
    done = cuwhy("check", "--baseline", folder / "lacking.json", folder / "slow")
    assert any(line.startswith(rule) and line.endswith(" is new.") for line in done.stdout.splitlines())
