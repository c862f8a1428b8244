"""What the benchmarks share: their options, and reading and printing figures."""

import argparse
import itertools
import math
import os
import re
import shutil
import statistics
from pathlib import Path

BENCH = Path(__file__).resolve().parent


def argument_parser(description, rounds):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--build", type=lambda text: Path(text).resolve(), default=BENCH.parent / "build")
    parser.add_argument("--only", default="", metavar="REGEX", help="just the benchmarks whose names match")
    parser.add_argument("--rounds", type=int, default=rounds, help="runs to take the median of")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    return parser


def printed_figures(output):
    """The `name=number` lines of a program's output."""
    return {name: float(value) for name, value in re.findall(r"\b(\w+)=([\d.]+)$", output, re.MULTILINE)}


def summarize(samples):
    """The spread is half the range, as a share of the median."""
    median = statistics.median(samples)
    spread = (max(samples) - min(samples)) / 2 / median if median else 0
    return {"median": median, "spread": spread, "samples": samples}


def median_interval(samples):
    """Two samples that hold the true median between them 95 times in 100, or None where there are too few."""
    count, ordered = len(samples), sorted(samples)
    tails = itertools.accumulate(math.comb(count, below) / 2**count for below in range(count))
    outside = sum(tail <= 0.025 for tail in tails)
    return (ordered[outside - 1], ordered[-outside]) if outside else None


def number(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def markdown_table(header, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows])


def find_nsys():
    bundled = sorted(Path("/opt/nvidia/nsight-compute").glob("*/host/target-linux-x64/nsys"))
    return bundled[-1] if bundled else shutil.which("nsys")


def processor():
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else 'an unknown processor'}"
