"""The tracers that the GPU benchmark compares, and running a workload under one."""

import collections
import contextlib
import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import find_nsys, printed_figures

TIMEOUT_S = 180
MODES = {
    "full": ["--mode", "full"],
    "full-no-sampling": ["--mode", "full", "--no-sampling"],
    "full-tensors": ["--mode", "full", "--tensors"],
    "full-against": ["--mode", "full"],
    "events": ["--mode", "events"],
    "light": ["--mode", "light"],
}
NSYS_OPTIONS = {
    "nsys": ["--sample=none"],
    "nsys-stacks": ["--sample=process-tree", "--cudabacktrace=all:0"],
}
TORCH_PROFILERS = {"torch.profiler": "plain", "torch.profiler-stacks": "stacks"}
TOOLS = ["untraced", *MODES, *NSYS_OPTIONS, *TORCH_PROFILERS]


class RunFailed(Exception):
    pass


def under(tool, command, build, folder):
    if tool in MODES:
        return [build / "bin/cuwhy", "run", "-q", *MODES[tool], "-o", folder / "trace", "--", *command]
    if tool in NSYS_OPTIONS:
        options = ["--trace=cuda", "--cpuctxsw=none", *NSYS_OPTIONS[tool], f"--output={folder / 'report'}"]
        if tool == "nsys-stacks" and command[0] == sys.executable:
            options.append("--python-backtrace=cuda")
        return [find_nsys(), "profile", *options, *command]
    if tool in TORCH_PROFILERS:
        return [*command, "--profiler", TORCH_PROFILERS[tool]]
    return command


def check_trace(mode, folder):
    """A tracer that records less is cheaper, so a run counts only if its trace is whole."""
    counts = collections.Counter()
    for path in folder.glob("trace/*.db"):
        with contextlib.closing(sqlite3.connect(path)) as db:
            if losses := db.execute("SELECT * FROM losses").fetchall():
                raise RunFailed(f"the trace has losses: {losses}")
            row = db.execute("SELECT count(*), count(stack_id), count(end_ns) FROM kernels").fetchone()
            counts.update(dict(zip(["kernels", "stacks", "times"], row)))
            by_events = db.execute("SELECT 1 FROM gpu_sources WHERE source = 'events'").fetchone()
            if mode.startswith("full") and by_events:
                raise RunFailed("GPU times came from events, not from CUPTI")
            (sampling,) = db.execute("SELECT max(value) FROM meta WHERE key = 'sampling'").fetchone()
            if sampling != (
                "on" if MODES[mode][1] == "full" and "--no-sampling" not in MODES[mode] else "off"
            ):
                raise RunFailed(f"sampling: {sampling}")
    if not counts["kernels"] or (mode != "light" and len(set(counts.values())) > 1):
        raise RunFailed(f"the trace is incomplete: {dict(counts)}")


class Run:
    """One process under one tool. Leaving the `with` block kills what is left of it."""

    def __init__(self, tool, build):
        self.tool, self.build = tool, build
        self.cleanup = contextlib.ExitStack()
        self.folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="cuwhy-bench-")))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cleanup.close()

    def start(self, command):
        with (self.folder / "output").open("w") as output:
            words = under(self.tool, command, self.build, self.folder)
            self.process = subprocess.Popen(words, stdout=output, stderr=output, start_new_session=True)
        self.cleanup.callback(self.kill)

    def kill(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def output(self):
        return (self.folder / "output").read_text(errors="replace")

    def failure(self, what):
        return RunFailed(f"{what}: {self.output()[-400:]!r}")

    def finish(self):
        """Waits for the end, and checks that the tool recorded."""
        try:
            self.process.wait(TIMEOUT_S)
        except subprocess.TimeoutExpired:
            raise self.failure(f"no end in {TIMEOUT_S} s") from None
        if self.tool in MODES:
            check_trace(self.tool, self.folder)
        if self.tool in NSYS_OPTIONS and not any(self.folder.glob("report.*")):
            raise self.failure("it recorded nothing")
        for warning in re.findall(r"^WARNING.*", self.output(), re.MULTILINE | re.IGNORECASE):
            print(f"{self.tool}: {warning}", file=sys.stderr)


def run_once(tool, command, build):
    with Run(tool, build) as run:
        run.start(command)
        run.finish()
        if figures := printed_figures(run.output()):
            return figures
        raise run.failure("no figures")


class Resident(Run):
    """A workload that starts once and then measures whenever it is given a turn."""

    def start(self, command):
        self.listener = self.cleanup.enter_context(socket.socket(socket.AF_UNIX))
        self.listener.bind(str(self.folder / "turns"))
        self.listener.listen()
        self.listener.settimeout(0.2)
        super().start([*command, "--socket", self.folder / "turns"])

    def await_ready(self):
        deadline = time.monotonic() + TIMEOUT_S
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(socket.timeout):
                self.connection = self.cleanup.enter_context(self.listener.accept()[0])
                self.connection.settimeout(TIMEOUT_S)
                self.answers = self.cleanup.enter_context(self.connection.makefile())
                return
        raise self.failure("it did not start")

    def take_turn(self):
        try:
            self.connection.sendall(b"\n")
            return json.loads(self.answers.readline())
        except (OSError, ValueError):
            raise self.failure("no answer") from None

    def dismiss(self):
        with contextlib.suppress(OSError):
            self.connection.shutdown(socket.SHUT_WR)
