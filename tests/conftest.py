"""Fixtures that every test can use."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def build_dir():
    return ROOT / os.environ.get("CUWHY_BUILD", "build")


@pytest.fixture(scope="session")
def cuwhy(build_dir):
    """Runs the built command: `cuwhy("report", trace)`. Keywords go to subprocess.run."""

    def run(*arguments, **options):
        defaults = {"capture_output": True, "text": True, "timeout": 120}
        return subprocess.run([build_dir / "bin/cuwhy", *map(str, arguments)], **(defaults | options))

    return run
