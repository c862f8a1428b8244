"""Runs each cmocka program, so that one summary counts every kind of test."""

import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
PROGRAMS = sorted(str(source.relative_to(HERE).with_suffix("")) for source in HERE.glob("test_*.c"))


@pytest.mark.parametrize("name", PROGRAMS)
def test_program_passes(name, build_dir):
    program = build_dir / "tests/unit" / name
    assert subprocess.run([program], cwd=HERE.parent.parent, timeout=600).returncode == 0
