"""Races are judged by what the driver orders, in memory that grows with the trace and no faster."""

import json
import os
import subprocess

import pytest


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
    with subprocess.Popen(
        [build_dir / "bin/cuwhy", "report", "--json", trace.path], stdout=subprocess.PIPE
    ) as report:
        races = races_in(json.load(report.stdout))
        usage = os.wait4(report.pid, 0)[2]
    assert races == []
    assert usage.ru_maxrss < 150 << 10
