#!/usr/bin/env python3
"""Measures what needs no GPU: the analyzer and the writer on generated traces, and the hooks' own cost."""

import collections
import functools
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import BENCH, argument_parser, markdown_table, number, printed_figures, processor, summarize

MILLION = 1_000_000
TRACES = {
    "1M": {"launches": MILLION},
    "10M": {"launches": 10 * MILLION},
    "10M-streams": {"launches": 10 * MILLION, "streams": 1000},
    "10M-stacks": {"launches": 10 * MILLION, "stacks": 100_000},
    "10M-allocations": {"launches": 10 * MILLION, "allocations": 100_000},
    "128-ranks": {"launches": 100_000, "ranks": 128},
}
# It takes minutes and 7 GB in TMPDIR, so it runs only where --only spells its size.
HUGE = "100M"
WRITER_LOADS = {
    "flat-out": [],
    "flat-out-unique-arguments": ["--unique-arguments"],
    "500k-per-second": ["--rate=500000"],
}
PROGRAMS = {
    "native": lambda build: [build / "bench/deep_launches"],
    "python": lambda build: [sys.executable, BENCH / "workloads/deep_launches.py"],
}


def generate(build, folder, options):
    return subprocess.check_output([build / "bench/generate", *options, folder], text=True)


def time_report(build, folder, options=()):
    """The analyzer is held to two cores."""
    pin = functools.partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:2])
    start = time.perf_counter()
    command = [build / "bin/cuwhy", "report", *options, folder / "trace"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=pin)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return {
        "seconds": time.perf_counter() - start,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_mb": usage.ru_maxrss / 1024,
    }


def report(shape, build, folder, against=None):
    """The trace is made once, by the older build, and is read from the page cache."""
    if not (folder / "trace").exists():
        generate(against or build, folder / "trace", [f"--{name}={value}" for name, value in shape.items()])
    if against:
        # Memory that nobody has used of late is slow to get, so neither build may be the first to take it.
        time_report(build, folder)
    figures = time_report(build, folder)
    if against:
        theirs = time_report(against, folder)
        figures |= {f"{name}_ratio": figures[name] / theirs[name] for name in ("seconds", "peak_mb")}
    return figures


def part(build, folder):
    """A tenth of a second near each end of 3 million launches, against the whole."""
    if not (folder / "trace").exists():
        generate(build, folder / "trace", [f"--launches={3 * MILLION}"])
    whole = time_report(build, folder)
    figures = {}
    for name, start in (("early", 1), ("late", 33)):
        taken = time_report(build, folder, [f"--from={start}", f"--to={start + 0.1}"])
        figures[f"{name}_share_of_time"] = taken["seconds"] / whole["seconds"]
        figures[f"{name}_peak_mb"] = taken["peak_mb"]
    return figures


def writer(options, build, folder):
    shutil.rmtree(folder / "trace", ignore_errors=True)
    return printed_figures(generate(build, folder / "trace", [f"--launches={3 * MILLION}", *options]))


def preloaded(build, folder, mode):
    return {"LD_PRELOAD": build / "lib/libcuwhy.so", "CUWHY_OUTPUT": folder / "trace", "CUWHY_MODE": mode}


def main_thread_instructions(command, settings, build, folder):
    shutil.rmtree(folder / "trace", ignore_errors=True)
    sim = build / "tests/sim"
    simulated = {"LD_LIBRARY_PATH": sim, "CUWHY_CUPTI": sim / "libcupti.so.13", "SIM_INSTANT": "1"}
    callgrind = [
        "valgrind",
        f"--log-file={folder}/log",
        "--tool=callgrind",
        "--separate-threads=yes",
        "--fair-sched=yes",
    ]
    environment = os.environ | simulated | settings | {"PYTHONHASHSEED": "0"}
    subprocess.run(
        [*callgrind, f"--callgrind-out-file={folder}/counts", *command], env=environment, check=True
    )
    return int(re.search(r"^totals: (\d+)", (folder / "counts-01").read_text(), re.MULTILINE)[1])


def hooks(program, build, folder):
    """What each mode adds to a launch. The difference between two run lengths leaves start-up out."""

    def per_launch(settings, few=1000, many=6000):
        short, long = (
            main_thread_instructions([*program(build), str(count)], settings, build, folder)
            for count in (few, many)
        )
        return (long - short) / (many - few)

    untraced = per_launch({})
    return {
        f"{mode}_instructions": per_launch(preloaded(build, folder, mode)) - untraced
        for mode in ("full", "events", "light")
    }


def start_up(build, folder):
    """How much later a process that never uses CUDA ends, from alternating runs."""

    def run_ms(settings):
        environment = os.environ | settings
        start = time.perf_counter()
        os.waitpid(os.posix_spawn("/bin/true", ["true"], environment), 0)
        return (time.perf_counter() - start) * 1e3

    pairs = [(run_ms({}), run_ms(preloaded(build, folder, "full"))) for _ in range(200)]
    plain, traced = map(statistics.median, zip(*pairs))
    return {"untraced_ms": plain, "added_ms": traced - plain}


BENCHMARKS = {
    **{f"report-{name}": functools.partial(report, shape) for name, shape in TRACES.items()},
    f"report-{HUGE}": functools.partial(report, {"launches": 100 * MILLION}),
    "part-of-3M": part,
    **{f"writer-{name}": functools.partial(writer, options) for name, options in WRITER_LOADS.items()},
    **{f"hooks-{name}": functools.partial(hooks, program) for name, program in PROGRAMS.items()},
    "start-up": start_up,
}


def measure(benchmark, build, rounds):
    samples = collections.defaultdict(list)
    with tempfile.TemporaryDirectory(prefix="cuwhy-bench-") as folder:
        for _ in range(rounds):
            for figure, value in benchmark(build, Path(folder)).items():
                samples[figure].append(value)
    return {figure: summarize(values) for figure, values in samples.items()}


def print_tables(results):
    """Benchmarks with the same figures share a table."""
    tables = collections.defaultdict(list)
    for name, figures in results.items():
        cells = [f"{number(cell['median'])} ±{cell['spread']:.0%}" for cell in figures.values()]
        tables[tuple(figures)].append([name, *cells])
    for figures, rows in tables.items():
        print("\n" + markdown_table(["benchmark", *(figure.replace("_", " ") for figure in figures)], rows))


def main():
    parser = argument_parser(__doc__, rounds=3)
    parser.add_argument("--against", type=Path, metavar="BUILD", help="compare each report with this build's")
    args = parser.parse_args()
    results = {}
    for name in filter(re.compile(args.only).search, BENCHMARKS):
        if HUGE in name and HUGE not in args.only:
            continue
        if name.startswith("hooks") and not shutil.which("valgrind"):
            print(f"{name} is left out: it needs valgrind.", file=sys.stderr)
            continue
        print(name, file=sys.stderr, flush=True)
        options = {"against": args.against} if name.startswith("report") else {}
        results[name] = measure(functools.partial(BENCHMARKS[name], **options), args.build, args.rounds)
        if args.json:
            args.json.write_text(json.dumps({"hardware": processor(), "figures": results}, indent=1))
    print(f"\n{processor()}. Medians of {args.rounds} rounds, ± half their range.")
    print_tables(results)
    return 0 if results else 1


if __name__ == "__main__":
    sys.exit(main())
