"""Runs programs on the simulated driver, and reads their traces.

trace = sim.run("basic", mode="events")      # under `cuwhy run`; sim.preload() uses LD_PRELOAD alone
trace.column("SELECT line FROM kernels")     # also rows, row, value, count and report
with sim.start("lifecycle", "hang") as job:  # for a program that calls checkpoint()
    job.wait_for("stuck")
"""

import contextlib
import functools
import json
import os
import re
import select
import signal
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests/programs"
TIMEOUT_S = 60
US = 1_000
MS = 1_000_000
MB = 1 << 20


def line_of(source, mark):
    """The line that a comment such as `// @launch` names. A relative path starts in tests/programs."""
    lines = (PROGRAMS / source).read_text().splitlines()
    (number,) = [
        n for n, text in enumerate(lines, 1) if re.search(rf"(//|#).* @{re.escape(mark)}(?!\S)", text)
    ]
    return number


def at(source, mark):
    """That line, as a report prints it."""
    return f"{Path(source).name}:{line_of(source, mark)}"


def eventually(probe):
    """Returns the probe's first true answer."""
    deadline = time.monotonic() + TIMEOUT_S / 2
    while not (answer := probe()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return answer


@functools.cache
def cuda_lib():
    """The folder of the real NVRTC and nvJitLink."""
    root = (
        os.environ.get("CUDA_ROOT")
        or subprocess.check_output(["scripts/find-cuda"], cwd=ROOT, text=True).strip()
    )
    return next(folder for folder in (ROOT / root / "lib64", ROOT / root / "lib") if folder.is_dir())


def cuda_library(name):
    return min(cuda_lib().glob(f"lib{name}.so.*"))


@functools.cache
def sanitizer_runtime(library):
    listing = subprocess.run(["ldd", library], capture_output=True, text=True).stdout
    return re.findall(r"=> (\S+/lib[at]san\.so\S*)", listing)


class Trace:
    """A trace folder, with how its program ended."""

    def __init__(self, sim, path):
        self.sim = sim
        self.path = path
        self.returncode = self.stdout = self.stderr = None

    @property
    def files(self):
        return sorted(self.path.glob("*.db"))

    def cuwhy(self, *arguments):
        command = [self.sim.cuwhy, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def rows(self, query):
        return json.loads(self.cuwhy("sql", "--format", "json", self.path, query))

    def tuples(self, query):
        return [tuple(row.values()) for row in self.rows(query)]

    def row(self, query):
        (only,) = self.rows(query)
        return only

    def column(self, query):
        return [value for (value,) in self.tuples(query)]

    def value(self, query):
        (only,) = self.column(query)
        return only

    def count(self, rows):
        return self.value(f"SELECT count(*) FROM {rows}")

    def meta(self, key):
        return self.value(f"SELECT max(value) FROM meta WHERE key = '{key}'")

    def report(self, *options):
        return json.loads(self.cuwhy("report", "--json", *options, self.path))

    def text(self, *options):
        return self.cuwhy("report", *options, self.path)

    def blocked_text(self, count):
        """The report on a running program, once it names that many blocked calls and callbacks."""

        def probe():
            text = self.text()
            return text if text.count("Blocked: ") == count else None

        return eventually(probe)


class Job:
    """A program that is still running. Leaving the `with` block kills what is left of it."""

    def __init__(self, words, trace, **options):
        """Keywords go to subprocess.Popen."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(words, bufsize=0, start_new_session=True, **pipes, **options)
        self.trace = trace

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.__exit__(None, None, None)

    def wait_for(self, checkpoint):
        assert select.select([self.process.stdout], [], [], TIMEOUT_S)[0], f"no {checkpoint}"
        assert self.process.stdout.readline().decode().strip() == checkpoint

    def resume(self):
        self.process.stdin.write(b"\n")

    def finish(self, status=0):
        """Waits for the end. A status of None accepts any."""
        output = self.process.communicate(timeout=TIMEOUT_S)
        trace = self.trace
        trace.stdout, trace.stderr = (text.decode(errors="replace") for text in output)
        trace.returncode = self.process.returncode
        assert status in (None, trace.returncode), f"exit status {trace.returncode}\n{trace.stderr}"
        return trace


class Sim:
    """A command's first word may name a program in tests/programs: "basic" or "hang.py"."""

    def __init__(self, build_dir, folder):
        self.build_dir = build_dir
        self.folder = folder
        self.cuwhy = build_dir / "bin/cuwhy"
        self.library = build_dir / "lib/libcuwhy.so"
        self.driver_dir = build_dir / "tests/sim"
        self.traces = 0

    def program(self, name):
        return self.build_dir / "tests/programs" / name

    def command(self, first, *rest):
        if isinstance(first, str) and (PROGRAMS / f"{first}.c").exists():
            return [self.program(first), *map(str, rest)]
        if isinstance(first, str) and first.endswith(".py"):
            return [sys.executable, "-B", PROGRAMS / first, *map(str, rest)]
        return [first, *map(str, rest)]

    def environment(self, settings=None, preloads=()):
        """What a program needs to find the simulated driver. A setting of None removes the variable."""
        env = {key: value for key, value in os.environ.items() if not key.startswith(("CUWHY_", "SIM_"))}
        env["LD_LIBRARY_PATH"] = self.driver_dir
        env["CUWHY_CUPTI"] = self.driver_dir / "libcupti.so.13"
        env["LD_PRELOAD"] = ":".join(map(str, sanitizer_runtime(self.library) + list(preloads))) or None
        # Leak checks need ptrace and a quiet end, and the programs keep their own signals.
        env["ASAN_OPTIONS"] = "detect_leaks=0:verify_asan_link_order=0:handle_segv=0:use_sigaltstack=0"
        env["TSAN_OPTIONS"] = (
            "halt_on_error=1:die_after_fork=0:handle_segv=0:use_sigaltstack=0:report_thread_leaks=0"
        )
        return {key: str(value) for key, value in (env | (settings or {})).items() if value is not None}

    def start(self, *command, how="run", mode=None, options=(), env=None, preloads=(), output=None):
        """`how` is run, preload or untraced; `options` are those of `cuwhy run`."""
        self.traces += 1
        trace = Trace(self, output or self.folder / f"trace{self.traces}")
        words = self.command(*command)
        if how == "run":
            words = [
                self.cuwhy,
                "run",
                "-o",
                trace.path,
                *(["--mode", mode] if mode else []),
                *options,
                "--",
                *words,
            ]
        elif how == "preload":
            env = {"CUWHY_OUTPUT": trace.path, "CUWHY_MODE": mode} | (env or {})
            preloads = [self.library, *preloads]
        return Job(words, trace, env=self.environment(env, preloads), cwd=self.folder)

    def run(self, *command, status=0, options=("-q",), **settings):
        with self.start(*command, options=options, **settings) as job:
            return job.finish(status)

    def preload(self, *command, **settings):
        return self.run(*command, how="preload", **settings)

    def untraced(self, *command, **settings):
        return self.run(*command, how="untraced", **settings)
