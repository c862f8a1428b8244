#!/usr/bin/env python3
"""Measures what each tracer costs on a GPU. Every round runs each workload once under each tool."""

import collections
import contextlib
import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import (
    BENCH,
    argument_parser,
    find_nsys,
    markdown_table,
    number,
    printed_figures,
    processor,
    summarize,
)

TIMEOUT_S = 180
MODES = ["full", "events", "light"]
NSYS_OPTIONS = {
    "nsys": ["--sample=none"],
    "nsys-stacks": ["--sample=process-tree", "--cudabacktrace=all:0", "--python-backtrace=cuda"],
}
TORCH_PROFILERS = {"torch.profiler": "plain", "torch.profiler-stacks": "stacks"}
TOOLS = ["untraced", *MODES, *NSYS_OPTIONS, *TORCH_PROFILERS]
FIGURES = {
    "launch_bound_ms": "launch-bound PyTorch step, ms",
    "gpu_bound_ms": "GPU-bound PyTorch step, ms",
    "add_us": "PyTorch `add_`, µs",
    "launch_us": "empty launch, µs",
    "four_threads_us": "empty launch from 4 threads, µs",
    "graph_us": "100-node graph, µs",
    "start_up_ms": "start-up to first kernel, ms",
}


class RunFailed(Exception):
    pass


def launches_command(build):
    source, binary = BENCH / "workloads/launches.cu", build / "bench/launches"
    if not binary.exists() or binary.stat().st_mtime < source.stat().st_mtime:
        binary.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["nvcc", "-O2", "-g", "-arch=native", source, "-o", binary], check=True)
    return [binary]


WORKLOADS = {
    "launches": launches_command,
    "training": lambda build: [sys.executable, BENCH / "workloads/training.py"],
}


def under(tool, command, build, folder):
    if tool in MODES:
        return [build / "bin/cuwhy", "run", "-q", "--mode", tool, "-o", folder / "trace", "--", *command]
    if tool in NSYS_OPTIONS:
        options = ["--trace=cuda", "--cpuctxsw=none", *NSYS_OPTIONS[tool], f"--output={folder / 'report'}"]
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
            if mode == "full" and db.execute("SELECT 1 FROM gpu_sources WHERE source = 'events'").fetchone():
                raise RunFailed("GPU times came from events, not from CUPTI")
    if not counts["kernels"] or (mode != "light" and len(set(counts.values())) > 1):
        raise RunFailed(f"the trace is incomplete: {dict(counts)}")


def output_of(command, tool):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "errors": "replace"}
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        if tool in TORCH_PROFILERS:
            # It would go on to digest its events for far longer than the measurement took.
            lines = []
            for line in process.stdout:
                lines.append(line)
                if line.startswith("gpu_bound_ms="):
                    process.kill()
                    break
            return "".join(lines)
        try:
            return process.communicate(timeout=TIMEOUT_S)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise RunFailed(f"no answer in {TIMEOUT_S} s") from None


def measure(tool, command, build):
    with tempfile.TemporaryDirectory(prefix="cuwhy-bench-") as name:
        folder = Path(name)
        output = output_of(under(tool, command, build, folder), tool)
        figures = {key: value for key, value in printed_figures(output).items() if key in FIGURES}
        if not figures:
            raise RunFailed(f"no figures in {output[-400:]!r}")
        if tool in MODES:
            check_trace(tool, folder)
        if tool in NSYS_OPTIONS and not any(folder.glob("report.*")):
            raise RunFailed(f"it recorded nothing: {output[-400:]!r}")
        for warning in re.findall(r"^WARNING.*", output, re.MULTILINE | re.IGNORECASE):
            print(f"{tool}: {warning}", file=sys.stderr)
        return figures


def summary(samples):
    figures = {
        name: {tool: summarize(found) for tool, found in by_tool.items()} for name, by_tool in samples.items()
    }
    for by_tool in figures.values():
        for cell in by_tool.values():
            cell["ratio"] = cell["median"] / by_tool["untraced"]["median"] if "untraced" in by_tool else None
    return figures


def table(figures):
    def text(tool, cell):
        if not cell:
            return "–"
        ratio = f" ({cell['ratio']:.2f}×)" if cell["ratio"] and tool != "untraced" else ""
        return f"{number(cell['median'])} ±{cell['spread']:.0%}{ratio}"

    tools = [tool for tool in TOOLS if any(tool in by_tool for by_tool in figures.values())]
    rows = [
        [label, *(text(tool, figures[name].get(tool)) for tool in tools)]
        for name, label in FIGURES.items()
        if name in figures
    ]
    return markdown_table(["work", *tools], rows)


def hardware():
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    with contextlib.suppress(OSError, subprocess.CalledProcessError):
        name, driver = subprocess.check_output(query, text=True).splitlines()[0].split(", ")
        return f"{name}, driver {driver}, {processor()}"
    sys.exit("This benchmark needs an NVIDIA GPU, and nvidia-smi finds none.")


def schedule(args):
    """Each round starts with another tool, so that none always follows the same one."""
    tools = [tool for tool in TOOLS if tool == "untraced" or re.fullmatch(args.tools, tool)]
    if not find_nsys() and set(tools) & set(NSYS_OPTIONS):
        print("Nsight Systems was not found, and is left out.", file=sys.stderr)
        tools = [tool for tool in tools if tool not in NSYS_OPTIONS]
    commands = {name: make(args.build) for name, make in WORKLOADS.items() if re.search(args.only, name)}
    for round_number in range(args.rounds):
        for workload, command in commands.items():
            usable = [tool for tool in tools if workload == "training" or tool not in TORCH_PROFILERS]
            first = round_number % len(usable)
            yield from ((workload, command, tool) for tool in usable[first:] + usable[:first])


def main():
    parser = argument_parser(__doc__, rounds=5)
    parser.add_argument("--tools", default=".*", metavar="REGEX", help=f"any of {', '.join(TOOLS[1:])}")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no run after this long")
    args = parser.parse_args()
    machine, failures, begin = hardware(), [], time.monotonic()
    samples = collections.defaultdict(lambda: collections.defaultdict(list))
    for workload, command, tool in schedule(args):
        if (start := time.monotonic()) - begin > args.seconds:
            print("The time is up, so some figures have fewer rounds.")
            break
        try:
            outcome = measure(tool, command, args.build)
            for name, value in outcome.items():
                samples[name][tool].append(value)
        except RunFailed as failure:
            outcome = failure
            failures.append(f"{workload} under {tool}: {failure}")
        print(f"{workload} {tool} ({time.monotonic() - start:.0f} s): {outcome}", file=sys.stderr, flush=True)
        if args.json:
            results = {"hardware": machine, "figures": summary(samples), "failures": failures}
            args.json.write_text(json.dumps(results, indent=1))
    print(f"\n{machine}. Medians of {args.rounds} rounds, ± half their range, and the ratio to untraced.\n")
    print(table(summary(samples)), *(f"\nFailed: {failure}" for failure in failures), sep="\n")
    return 1 if failures or not samples else 0


if __name__ == "__main__":
    sys.exit(main())
