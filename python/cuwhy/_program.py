"""Finds and runs the `cuwhy` program."""

from __future__ import annotations

import os
import shutil
import signal
import subprocess
import sys
import warnings
from functools import cache
from importlib import metadata
from pathlib import Path
from types import FrameType
from typing import NoReturn


class CuwhyError(Exception):
    """cuwhy refused its input. The message says why."""


class CuwhyWarning(UserWarning):
    """A result is not all that it seems, as when a damaged file was left out of it."""


def warn(message: str) -> None:
    """Warns at the caller's line outside this package, since Python shows a warning once for each line."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and Path(frame.f_code.co_filename).parent == Path(__file__).parent:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, CuwhyWarning, stacklevel=level)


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


def output_of(*arguments: str, stdin: str = "") -> str:
    """Runs cuwhy. Each line on its stderr becomes a CuwhyWarning, or a part of the CuwhyError."""
    try:
        done = subprocess.run([program(), *arguments], input=os.fsencode(stdin), capture_output=True)
    except (OSError, ValueError) as error:  # as for an argument that is too long, or has a zero byte
        raise CuwhyError(f"cannot run cuwhy {arguments[0]}: {error}") from error
    lines = [line.decode(errors="replace").removeprefix("cuwhy: ") for line in done.stderr.splitlines()]
    if done.returncode != 0:
        raise CuwhyError("\n".join(lines) or f"cuwhy {arguments[0]} ended with status {done.returncode}")
    for line in lines:
        warn(line)
    return done.stdout.decode(errors="replace")


def become(*arguments: str) -> NoReturn:
    """Replaces this process, so that signals and the exit status need no forwarding."""
    # Python ignores these two, which the traced program would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program(), [program(), *arguments])
