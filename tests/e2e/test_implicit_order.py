"""Races are judged by what the driver orders, in memory that grows with the trace and no faster."""

import json
import subprocess
import sys

import pytest

PEAK_OF_CHILD = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"""


def races_in(report):
    return [found for found in report["findings"] + report["notes"] if found["rule"] == "missing-sync"]


@pytest.mark.parametrize(
    ("scenario", "variant", "races"),
    [
        ("peer_copy", "sync", 0),
        ("peer_copy", "async", 1),
        ("green_context", "covered", 0),
        ("green_context", "uncovered", 1),
    ],
)
def test_what_the_driver_orders_is_no_race(sim, scenario, variant, races):
    report = sim.run("implicit_order", scenario, variant, env={"SIM_DEVICES": 2}).report()
    assert len(races_in(report)) == races


def test_a_race_that_did_not_strike_is_not_called_healthy(sim):
    report = sim.run("implicit_order", "lucky_race").report()
    assert len(races_in(report)) == 1
    assert report["status"] == "incomplete"
    assert "may compute something wrong" in report["verdict"]


@pytest.mark.unsanitized
@pytest.mark.parametrize("variant", ["chained", "joined"])
def test_a_chain_of_streams_takes_little_memory(sim, build_dir, variant):
    trace = sim.run("implicit_order", "stream_chain", variant)
    # A child's peak begins at its parent's, so the report gets a small parent.
    command = [sys.executable, "-c", PEAK_OF_CHILD, build_dir / "bin/cuwhy", "report", "--json", trace.path]
    report = subprocess.run(command, capture_output=True, check=True)
    assert races_in(json.loads(report.stdout)) == []
    assert int(report.stderr) < 150 << 10
