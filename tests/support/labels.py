"""What the reports on the samples and the real programs should say, and the checks of that."""

import csv
import re
from pathlib import Path

from support.sim import ROOT

REAL = ROOT / "tests/gpu/real"
SAVING_TOLERANCE = 0.25
OPPORTUNITY_RULES = ("layout-conversion", "slow-matmul", "unfused-ops", "underfilled-gpu")
OPPORTUNITY_TOLERANCE = 0.4
MOST_UNEXPLAINED = 0.05
# Its ranks share one GPU, and neither's trace shows the other's turn on it.
UNEXPLAINED_PROGRAMS = {"ddp_gloo"}
# The report leaves the warm-up out of a loop's steps.
MOST_WARM_UP_STEPS, STEP_TOLERANCE = 3, 0.01


def real_programs():
    """The rows of programs.tsv by the program's name, with None for `-`."""
    with (REAL / "programs.tsv").open() as file:
        return {
            Path(row["file"]).stem: {key: None if value == "-" else value for key, value in row.items()}
            for row in csv.DictReader(file, delimiter="\t")
        }


def blamed_lines(source):
    lines = source.read_text().splitlines()
    return [number for number, line in enumerate(lines, 1) if re.search(r"(//|#) blame", line)]


def kind_of(finding):
    return f"{finding['rule']}/{finding['cause']}"


def is_of(finding, kind):
    """`kind` is RULE or RULE/CAUSE."""
    return kind in (finding["rule"], kind_of(finding))


def place_of(location):
    return location and (Path(location["file"] or "").name, location["line"])


def judged_findings(sample, report):
    """What counts in a report on a sample: the findings, after any opportunities of the sample's own rule."""
    # Frameworks compile while they warm up, in both twins and outside the timed part.
    warm_up = "slow-jit/cold-start" if sample["file"].endswith(".py") else None
    offered = [entry for entry in report["opportunities"] if entry["rule"] == sample["rule"].split("/")[0]]
    return offered + [entry for entry in report["findings"] if kind_of(entry) != warm_up]


def saving_tolerance(sample):
    return OPPORTUNITY_TOLERANCE if sample["rule"].startswith(OPPORTUNITY_RULES) else SAVING_TOLERANCE


def accusations(report):
    return [found["summary"] for found in report["findings"] + report["notes"] if found["wrong_results"]]


def check_steps(loop, *counts):
    assert any(
        0 <= count - loop["steps"] <= max(MOST_WARM_UP_STEPS, STEP_TOLERANCE * count) for count in counts
    ), f"{loop['steps']} steps, for a loop that runs {counts} times"


def check_explained(loop):
    whole = loop["steps"] * loop["step_s"]
    assert abs(sum(row["seconds"] for row in loop["time"]) - whole) <= 0.02 * whole
    assert sum(row["seconds"] for row in loop["time"] if row["cause"] == "other") <= MOST_UNEXPLAINED * whole


def expected_finding(program, report, lines):
    """The finding that the program's row names, at one of its own `lines`."""
    places = [(program["file"], line) for line in lines]
    for found in report["findings"][:3]:
        if is_of(found, program["finds"]) and place_of(found["location"]) in places:
            return found
    seen = [(kind_of(found), place_of(found["location"])) for found in report["findings"]]
    raise AssertionError(f"no {program['finds']} at {places} among the first of {seen}")


def check_fix(program, finding):
    assert finding["fix_in"] == program["fix_in"]
    assert program["fix_says"] in finding["fix"]


def check_maintainers_line(program, finding):
    file, spans = program["where"].split(":")
    bounds = [[int(line) for line in span.split("-")] for span in spans.split(",")]
    place = finding["library_location"]
    assert place["file"].endswith(f"/{file}")
    assert any(span[0] <= place["line"] <= span[-1] for span in bounds), place
    assert f"{file}:{place['line']}" in finding["fix"]
