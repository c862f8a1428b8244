"""Finds and runs the `cuwhy` program."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NoReturn


class CuwhyError(Exception):
    """cuwhy refused its input. The message says why."""


def _installed_with_package() -> Path | None:
    try:
        files = metadata.files("cuwhy") or []
    except metadata.PackageNotFoundError:
        return None
    recorded = [Path(str(file.locate())) for file in files if file.parts[-2:] == ("bin", "cuwhy")]
    # `pip install --target` puts it beside the package, and records another place.
    beside = Path(__file__).parent.parent / "bin/cuwhy"
    return next((path for path in [beside, *recorded] if path.is_file()), None)


@cache
def program() -> str:
    """The program of this installation, even where its folder is not on PATH."""
    found = _installed_with_package() or shutil.which("cuwhy")
    if not found:
        raise CuwhyError("the cuwhy program is neither installed with this package nor on PATH")
    return str(found)


def output_of(*arguments: str) -> str:
    done = subprocess.run(
        [program(), *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode != 0:
        message = done.stderr.strip().removeprefix("cuwhy: ")
        raise CuwhyError(message or f"cuwhy {arguments[0]} ended with status {done.returncode}")
    return done.stdout


def become(*arguments: str) -> NoReturn:
    """Replaces this process, so that signals and the exit status need no forwarding."""
    # Python ignores these two, which the traced program would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program(), [program(), *arguments])
