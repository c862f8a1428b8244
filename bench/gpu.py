#!/usr/bin/env python3
"""Measures what each tracer costs on a GPU. In every round each tool has one turn, while the others rest."""

import collections
import contextlib
import json
import random
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from common import (
    BENCH,
    argument_parser,
    find_nsys,
    markdown_table,
    median_interval,
    number,
    processor,
    summarize,
)
from tools import NSYS_OPTIONS, TOOLS, TORCH_PROFILERS, Resident, RunFailed, run_once

# These take minutes to digest a long run, and differ from the others by far more than the noise.
HEAVY_TOOLS, HEAVY_ROUNDS = [*TORCH_PROFILERS, "nsys-stacks"], 3
FIGURES = {
    "launch_bound_ms": "launch-bound PyTorch step, ms",
    "gpu_bound_ms": "GPU-bound PyTorch step, ms",
    "add_us": "PyTorch `add_`, µs",
    "launch_us": "empty launch, µs",
    "four_threads_us": "empty launch from 4 threads, µs",
    "graph_us": "100-node graph, µs",
    "start_up_ms": "start-up to first kernel, ms",
}


class Results:
    def __init__(self, args):
        self.path = args.json
        self.hardware = hardware()
        self.deadline = time.monotonic() + args.seconds
        self.turns = {}  # the figures, by workload, tool, session and round
        self.failures = []

    def has_time(self):
        return time.monotonic() < self.deadline

    def add(self, workload, tool, session, round_number, figures):
        self.turns[workload, tool, session, round_number] = figures
        print(
            workload, tool, *(f"{name}={number(value)}" for name, value in figures.items()), file=sys.stderr
        )
        self.save()

    def fail(self, workload, tool, session, reason):
        """The tool's figures from that session no longer count."""
        self.turns = {key: turn for key, turn in self.turns.items() if key[:3] != (workload, tool, session)}
        self.failures.append(f"{workload} under {tool}: {reason}")
        print(self.failures[-1], file=sys.stderr)
        self.save()

    def figures(self):
        """Ratios are taken within a round, which drift does not enter.

        Each process then counts once, since its turns share its luck.
        """
        values = collections.defaultdict(list)
        ratios = collections.defaultdict(lambda: collections.defaultdict(list))
        for (workload, tool, session, round_number), turn in self.turns.items():
            untraced = self.turns.get((workload, "untraced", session, round_number), {})
            process = (session,) if workload == "training" else (session, round_number)
            for name in FIGURES.keys() & turn.keys():
                values[name, tool].append(turn[name])
                if name in untraced:
                    ratios[name, tool][process].append(turn[name] / untraced[name])
        figures = collections.defaultdict(dict)
        for (name, tool), found in values.items():
            by_process = [statistics.median(each) for each in ratios[name, tool].values()]
            figures[name][tool] = summarize(found) | {
                "ratio": statistics.median(by_process) if by_process else None,
                "ratio_interval": median_interval(by_process),
                "ratio_by_process": by_process,
            }
        return figures

    def save(self):
        if self.path:
            results = {"hardware": self.hardware, "figures": self.figures(), "failures": self.failures}
            self.path.write_text(json.dumps(results, indent=1))


def shuffled(items, session, round_number):
    """No tool always comes first, or always follows the same one."""
    return random.Random(f"{session} {round_number}").sample(items, len(items))


def sits_out(tool, round_number):
    return tool in HEAVY_TOOLS and round_number >= HEAVY_ROUNDS


def launches_command(build):
    source, binary = BENCH / "workloads/launches.cu", build / "bench/launches"
    if not binary.exists() or binary.stat().st_mtime < source.stat().st_mtime:
        binary.parent.mkdir(parents=True, exist_ok=True)
        subprocess.run(["nvcc", "-O2", "-g", "-arch=native", source, "-o", binary], check=True)
    return [binary]


def build_of(tool, args):
    return args.against if tool == "full-against" else args.build


def launches(args, tools, session, results):
    """Each turn is a new process, since start-up is one of the figures."""
    command = launches_command(args.build)
    tools = [tool for tool in tools if tool not in TORCH_PROFILERS]
    for round_number in range(args.rounds):
        for tool in shuffled(tools, session, round_number) if results.has_time() else []:
            if sits_out(tool, round_number):
                continue
            try:
                results.add(
                    "launches", tool, session, round_number, run_once(tool, command, build_of(tool, args))
                )
            except RunFailed as failure:
                results.fail("launches", tool, session, failure)
                tools.remove(tool)
            # The first process after nsys starts 150 ms late, which is not its own tool's doing.
            if tool in NSYS_OPTIONS:
                run_once("untraced", command, args.build)


def training(args, tools, session, results):
    """All tools' processes start at once and stay, so that turns lie close together."""
    command = [sys.executable, BENCH / "workloads/training.py", f"--steps={args.steps}"]
    with contextlib.ExitStack() as stack:
        runs = [stack.enter_context(Resident(tool, build_of(tool, args))) for tool in tools]

        def attempt(run, action):
            try:
                return action(run)
            except RunFailed as failure:
                results.fail("training", run.tool, session, failure)
                runs.remove(run)
                run.kill()

        def for_all(action):
            for run in list(runs):
                attempt(run, action)

        for_all(lambda run: run.start(command))
        for_all(Resident.await_ready)
        for round_number in range(args.turns):
            for run in shuffled(runs, session, round_number) if results.has_time() else []:
                if not sits_out(run.tool, round_number) and (figures := attempt(run, Resident.take_turn)):
                    results.add("training", run.tool, session, round_number, figures)
        runs[:] = [run for run in runs if run.tool not in HEAVY_TOOLS]  # those are killed
        for_all(Resident.dismiss)
        for_all(Resident.finish)


def median_text(tool, cell):
    ratio = f" ({cell['ratio']:.2f}×)" if cell["ratio"] and tool != "untraced" else ""
    return f"{number(cell['median'])} ±{cell['spread']:.0%}{ratio}"


def interval_text(tool, cell):
    interval = cell["ratio_interval"]
    return f"{interval[0]:.3f}–{interval[1]:.3f}" if interval and tool != "untraced" else "–"


def table(figures, text):
    tools = [tool for tool in TOOLS if any(tool in by_tool for by_tool in figures.values())]
    rows = [
        [label, *(text(tool, figures[name][tool]) if tool in figures[name] else "–" for tool in tools)]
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


def chosen_tools(pattern):
    tools = [tool for tool in TOOLS if tool == "untraced" or re.fullmatch(pattern, tool)]
    if find_nsys() or not NSYS_OPTIONS.keys() & tools:
        return tools
    print("Nsight Systems was not found, and is left out.", file=sys.stderr)
    return [tool for tool in tools if tool not in NSYS_OPTIONS]


def main():
    parser = argument_parser(__doc__, rounds=2)
    parser.add_argument("--tools", default=".*", metavar="REGEX", help=f"any of {', '.join(TOOLS[1:])}")
    parser.add_argument(
        "--sessions", type=int, default=6, help="how often to start afresh and run all rounds"
    )
    parser.add_argument("--steps", type=int, default=5, help="timed PyTorch steps in a turn")
    parser.add_argument("--turns", type=int, default=20, help="rounds of the PyTorch workload")
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no round after this long")
    parser.add_argument("--against", type=Path, metavar="BUILD", help="another build, for full-against")
    args = parser.parse_args()
    results = Results(args)
    tools = [tool for tool in chosen_tools(args.tools) if build_of(tool, args)]
    for session in range(args.sessions):
        for workload in (launches, training):
            if re.search(args.only, workload.__name__) and results.has_time():
                workload(args, tools, session, results)

    print(f"\n{results.hardware}. Medians, ± half the range, and the median ratio to untraced.")
    rounds = collections.Counter(workload for workload, tool, *_ in results.turns if tool == "untraced")
    print("Rounds:", ", ".join(f"{count} of {workload}" for workload, count in rounds.items()), end="\n\n")
    figures = results.figures()
    print(table(figures, median_text), "\n95% confidence intervals of the ratios:\n", sep="\n")
    print(table(figures, interval_text), *(f"\nFailed: {failure}" for failure in results.failures), sep="\n")
    return 1 if results.failures or not results.turns else 0


if __name__ == "__main__":
    sys.exit(main())
