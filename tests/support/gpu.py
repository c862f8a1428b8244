"""Runs programs on a real GPU, with and without cuwhy."""

import contextlib
import csv
import fcntl
import functools
import json
import os
import re
import shutil
import signal
import subprocess

import pytest

from support.sim import ROOT, Job, Trace

PROGRAMS = ROOT / "tests/gpu/programs"
TIMEOUT_S = 300
# The framework may be installed for another Python than the one that runs the tests.
PYTHON = os.environ.get("CUWHY_TEST_GPU_PYTHON", "python3")
FRAMEWORKS = {"torch", "cupy", "jax", "triton", "numba"}
# Without the last option the compiler merges a sample's two branches, and with them their line numbers.
NVCC = ["nvcc", "-O2", "-g", "-Xcompiler", "-fno-crossjumping,-fno-tree-tail-merge"]


def listed_programs(table):
    """The rows of a .tsv file, each with the `source` and `flags` of its program."""
    with table.open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for row in rows:
        row["source"] = table.parent / row["file"]
        row["flags"] = () if row["nvcc_flags"] == "-" else tuple(row["nvcc_flags"].split())
    return rows


def each(name, rows):
    return pytest.mark.parametrize(name, rows, ids=[row["source"].stem for row in rows])


@functools.cache
def has_gpu():
    return bool(shutil.which("nvidia-smi")) and "GPU 0" in run(["nvidia-smi", "-L"]).stdout


@functools.cache
def has_package(name):
    probe = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({name!r}))"
    return run([PYTHON, "-c", probe]).returncode == 0


def run(command):
    """The status is as a shell gives it. A program that hangs is killed with all its children."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "errors": "replace"}
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **pipes) as process:
        try:
            stdout, stderr = process.communicate(timeout=TIMEOUT_S)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            raise
    status = process.returncode if process.returncode >= 0 else 128 - process.returncode
    return subprocess.CompletedProcess(command, status, stdout, stderr)


def printed(name, result):
    assert result.returncode == 0, result.stderr
    return json.loads(re.search(rf"^{name}=(.*)$", result.stdout, re.MULTILINE)[1])


@functools.cache
def run_plain(*command):
    return run(command)


class Gpu:
    def __init__(self, build_dir, folder):
        self.cuwhy = build_dir / "bin/cuwhy"
        self.library = build_dir / "lib/libcuwhy.so"
        self.binaries = build_dir / "tests/gpu"
        self.folder = folder
        self.traces = 0

    def command(self, source, flags=(), needs=None):
        """What runs the program, which is compiled first if need be. Skips where a tool is missing."""
        if source.suffix == ".py":
            imported = re.findall(r"^(?:import|from) (\w+)", source.read_text(), re.MULTILINE)
            for package in FRAMEWORKS.intersection(needs or imported):
                if not has_package(package):
                    pytest.skip(f"{PYTHON} has no {package}")
            return [PYTHON, source]
        binary = self.binaries / source.stem
        inputs = [source, *source.parent.glob("*.h")]
        self.binaries.mkdir(parents=True, exist_ok=True)
        # Otherwise a parallel test could replace the binary while this one runs it.
        with binary.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not binary.exists() or any(path.stat().st_mtime > binary.stat().st_mtime for path in inputs):
                self.compile(source, flags, binary)
        return [binary]

    def compile(self, source, flags, binary):
        if not shutil.which("nvcc"):
            pytest.skip("nvcc is not on PATH")
        architecture = [] if "-gencode" in flags else ["-arch=native"]
        draft = binary.with_suffix(f".{os.getpid()}")
        built = run([*NVCC, *architecture, *flags, source, "-o", draft])
        if "cudnn.h: No such file" in built.stderr:
            pytest.skip("nvcc finds no cuDNN")
        assert built.returncode == 0, built.stderr
        draft.replace(binary)

    def next_trace(self):
        self.traces += 1
        return Trace(self, self.folder / f"trace{self.traces}")

    def start(self, command, *options):
        trace = self.next_trace()
        return Job([self.cuwhy, "run", *options, "-o", trace.path, "--", *command], trace)

    def trace(self, command, *options, around=()):
        """`around` is a tool that starts `cuwhy run`."""
        trace = self.next_trace()
        done = run([*around, self.cuwhy, "run", "-q", *options, "-o", trace.path, "--", *command])
        trace.returncode, trace.stdout, trace.stderr = done.returncode, done.stdout, done.stderr
        return trace


def kernel_counts(trace, pattern="%"):
    """How many kernels there are, how many have a stack, and how many have times."""
    (counts,) = trace.tuples(
        f"SELECT count(*), count(stack_id), count(end_ns) FROM kernels WHERE name LIKE '{pattern}'"
    )
    return counts
