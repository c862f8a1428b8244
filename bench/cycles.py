#!/usr/bin/env python3
"""Measures what watch mode costs at its defaults, over whole cycles of window and pause, beside light mode.

A workload reads a number of seconds, steps for that long, and prints the times at which its steps began and
ended. Processes differ by more than a window costs, so the ratio has two factors. Many processes of each
tool take short turns, which gives the cost between windows. Then a new one runs alone through several
cycles, which gives the time that a window adds to its own steps. That time is spread over the default
period.
"""

import argparse
import contextlib
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from common import BENCH, markdown_table, median_interval

UNTRACED = 3  # processes; their spread cancels in the difference between the tools
PERIOD_S = 20  # the default of --every
WARM_UP_S, TURN_S = 2, 0.02
SWITCHING_S = 0.15  # around a window, in which CUPTI is turned on or off

Span = tuple[float, float]


class Pair(NamedTuple):
    """The ratios of two processes in one session, that of watch between its windows."""

    light: float
    watch: float


class Worker:
    def __init__(self, tool: str, command: list[str], build: Path, trace: Path) -> None:
        self.trace = trace
        if tool != "untraced":
            command = [
                str(build / "bin/cuwhy"),
                "run",
                "-q",
                "--mode",
                tool,
                "-o",
                str(trace),
                "--",
                *command,
            ]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.turns: list[list[Span]] = []

    def ask(self, seconds: float) -> None:
        print(seconds, file=self.process.stdin, flush=True)

    def answer(self) -> list[Span]:
        assert self.process.stdout
        times = [float(word) for word in self.process.stdout.readline().split()]
        if not times:
            sys.exit(f"{self.process.args!r} ended early")
        return list(zip(times, times[1:]))

    def take_turn(self) -> None:
        self.ask(TURN_S)
        self.turns.append(self.answer())

    def dismiss(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()

    def windows(self) -> list[Span]:
        (path,) = self.trace.glob("*.db")
        with contextlib.closing(sqlite3.connect(path)) as db:
            return db.execute(
                "SELECT start_ns / 1e9, end_ns / 1e9 FROM windows WHERE end_ns > start_ns"
            ).fetchall()


def works(build: Path) -> dict[str, list[str]]:
    binary = build / "bench/empty_launches"
    binary.parent.mkdir(parents=True, exist_ok=True)
    source = BENCH / "workloads/empty_launches.cu"
    subprocess.run(["nvcc", "-O2", "-g", "-arch=native", source, "-o", binary], check=True)
    return {
        "launch-bound PyTorch step": [sys.executable, str(BENCH / "workloads/small_steps.py")],
        "empty launch": [str(binary)],
        "empty launch, in a process with a graph": [str(binary), "graph"],
    }


def ask_all(workers: list[Worker], seconds: float) -> None:
    for worker in workers:
        worker.ask(seconds)
    for worker in workers:
        worker.answer()


def is_clear(span: Span, windows: list[Span]) -> bool:
    return not any(span[0] < last + SWITCHING_S and span[1] > first - SWITCHING_S for first, last in windows)


def usual_step(steps: list[Span]) -> float:
    return statistics.median(end - start for start, end in steps)


def ratio_between_windows(worker: Worker, untraced: list[Worker]) -> float | None:
    """The median of its turns, each against the untraced ones of the same round."""
    windows = worker.windows()
    ratios = [
        usual_step(turn) / statistics.median(map(usual_step, others))
        for turn, *others in zip(worker.turns, *(other.turns for other in untraced))
        if is_clear((turn[0][0], turn[-1][1]), windows)
    ]
    return statistics.median(ratios) if ratios else None


def window_cost(steps: list[Span], windows: list[Span]) -> float:
    """The seconds that a window adds, with turning CUPTI on and off, over whole cycles."""
    first, last = windows[0][0] - SWITCHING_S, windows[-1][0] - SWITCHING_S
    steps = [step for step in steps if first <= step[0] < last]
    clear = statistics.mean(step[1] - step[0] for step in steps if is_clear(step, windows))
    return sum(end - start - clear for start, end in steps) / (len(windows) - 1)


def ratio_text(values: list[float]) -> str:
    if not values:
        return "–"
    interval = median_interval(values)
    return f"{statistics.median(values):.3f}" + (
        f" ({interval[0]:.3f} to {interval[1]:.3f})" if interval else ""
    )


def take_turns(workers: list[Worker], seconds: float) -> None:
    order, end = random.Random(0), time.monotonic() + seconds
    while time.monotonic() < end:
        for worker in order.sample(workers, len(workers)):
            worker.take_turn()


@contextlib.contextmanager
def started(tools: list[str], command: list[str], build: Path, folder: Path) -> Iterator[list[Worker]]:
    workers = [Worker(tool, command, build, Path(tempfile.mkdtemp(dir=folder), "trace")) for tool in tools]
    try:
        ask_all(workers, 0)
        yield workers
    finally:
        for worker in workers:
            worker.dismiss()
        for worker in workers:
            worker.process.wait()


def ratios_of_session(command: list[str], args: argparse.Namespace, folder: Path) -> list[Pair]:
    tools = ["untraced"] * UNTRACED + ["light", "watch"] * args.processes
    with started(tools, command, args.build, folder) as workers:
        # The first window comes in this time, and with it whatever CUPTI leaves behind.
        ask_all(workers, WARM_UP_S)
        take_turns(workers, args.turn_seconds)
    untraced, light, watch = workers[:UNTRACED], workers[UNTRACED::2], workers[UNTRACED + 1 :: 2]
    ratios = ([ratio_between_windows(worker, untraced) for worker in pair] for pair in zip(light, watch))
    return [Pair(of_light, of_watch) for of_light, of_watch in ratios if of_light and of_watch]


def cycles_alone(command: list[str], args: argparse.Namespace, folder: Path) -> tuple[float, int]:
    """The seconds that a window adds, and the number of whole cycles that show it."""
    with started(["watch"], command, args.build, folder) as (worker,):
        worker.ask(args.alone_seconds)
        steps = worker.answer()
    windows = [window for window in worker.windows() if window[0] > steps[0][0] + SWITCHING_S]
    if len(windows) < 2:
        sys.exit("no whole cycle of window and pause was seen: raise --alone-seconds")
    return window_cost(steps, windows), len(windows) - 1


def measure(command: list[str], args: argparse.Namespace) -> list[str]:
    with tempfile.TemporaryDirectory(prefix="cuwhy-bench-") as folder:
        pairs: list[Pair] = []
        for _ in range(args.sessions):
            session = ratios_of_session(command, args, Path(folder))
            print("light/watch:", *(f"{light:.3f}/{watch:.3f}" for light, watch in session), file=sys.stderr)
            pairs += session
        cost, cycles = cycles_alone(command, args, Path(folder))
    factor = 1 + cost / PERIOD_S
    return [
        ratio_text([pair.light for pair in pairs]),
        ratio_text([pair.watch * factor for pair in pairs]),
        ratio_text([pair.watch * factor - pair.light for pair in pairs]),
        f"{cost * 1e3:.0f}",
        str(len(pairs)),
        str(cycles),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=BENCH.parent / "build")
    parser.add_argument("--only", default="", metavar="REGEX", help="just the work whose name matches")
    parser.add_argument("--sessions", type=int, default=3, help="how often the processes start afresh")
    parser.add_argument("--processes", type=int, default=10, help="of each mode in a session")
    parser.add_argument("--turn-seconds", type=float, default=15, help="how long they take turns")
    parser.add_argument("--alone-seconds", type=float, default=60, help="how long one then runs alone")
    args = parser.parse_args()
    rows = []
    for name, command in works(args.build).items():
        if re.search(args.only, name):
            rows.append([name, *measure(command, args)])
            print(*rows[-1], sep="; ", file=sys.stderr)
    print("Ratios to untraced, with 95% confidence intervals:\n")
    print(
        markdown_table(["work", "light", "watch", "difference", "a window adds, ms", "pairs", "cycles"], rows)
    )


if __name__ == "__main__":
    main()
