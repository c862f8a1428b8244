"""How readings of a thread become rows. Times are microseconds; see programs/readings.c."""

import random
import subprocess

import pytest


@pytest.fixture
def rows(build_dir):
    def run(*readings):
        program = build_dir / "tests/host/programs/readings"
        output = subprocess.check_output([program], input="\n".join(readings), text=True)
        return [(state, *map(int, numbers)) for state, *numbers in map(str.split, output.splitlines())]

    return run


def still(first, last):
    return [f"still {time}" for time in range(first, last + 1, 1000)]


def test_a_sample_stands_for_the_nearest_time_and_equal_ones_merge(rows):
    assert rows(
        "running 0 0 0 1 7",
        "running 1000 1000 0 1 7",
        "running 2000 2000 0 1 8",
        "spinning 3000 3000 0 2 9",
        "running 4000 4000 0 2 8",
    ) == [("running", 0, 1500, 7), ("running", 1500, 2500, 8), ("running", 3500, 4000, 8)]


def test_a_long_stretch_is_written_in_parts(rows):
    found = rows(*(f"running {time} {time} 0 1 7" for time in range(0, 250_001, 1000)))
    assert [end for _, _, end, _ in found] == [100_000, 200_000, 250_000]


def test_a_wait_for_a_core_begins_where_the_thread_stopped_running(rows):
    assert rows(
        "running 0 0 0 1 7", "running 1000 300 0 1 7", *still(2000, 9000), "running 10000 900 9100 1 7"
    ) == [("running", 0, 300, 7), ("runnable", 300, 9400, 7), ("running", 9400, 10000, 7)]


def test_a_wait_for_a_core_takes_the_end_of_a_sleep(rows):
    assert rows("waiting 0 0 0 1 7", *still(1000, 9000), "running 10000 900 4000 1 8")[:2] == [
        ("waiting", 0, 5000, 7),
        ("runnable", 5000, 9000, 7),
    ]


def test_a_thread_that_is_found_woken_is_not_written_as_waiting(rows):
    readings = ["waiting 0 0 0 1 7", *still(1000, 99_000), "running 100000 0 0 1 7", *still(101_000, 300_000)]
    assert rows(*readings, "running 301000 900 280000 1 8")[:2] == [
        ("waiting", 0, 20_000, 7),
        ("runnable", 20_000, 300_000, 7),
    ]


def test_inside_a_call_only_time_without_a_core_has_rows(rows):
    assert rows("blocked 0 0 0 1 9", *still(1000, 9000), "spinning 10000 900 4000 1 9") == [
        ("runnable", 5000, 9000, 9)
    ]


def test_a_late_reading_stands_for_no_time_that_may_have_been_in_calls(rows):
    assert rows("running 0 0 0 1 7", "running 50000 50000 0 30 8") == [
        ("running", 0, 500, 7),
        ("running", 49_500, 50_000, 8),
    ]


def test_late_readings_in_one_gap_are_divided_by_the_cpu_clock(rows):
    assert rows("running 0 0 0 1 7", "waiting 50000 10000 0 1 8") == [
        ("running", 0, 10_000, 7),
        ("waiting", 10_000, 50_000, 8),
    ]


def test_without_the_kernels_count_nothing_is_runnable(rows):
    assert rows("running 0 0 -1 1 7", "running 1000 0 -1 1 7", "running 2000 10000 -1 1 7") == [
        ("running", 0, 2000, 7)
    ]


def schedule(chance, length):
    """What a thread does in each 100 microseconds. It waits for a core before each run."""
    states = []
    while len(states) < length:
        states += ["runnable"] * chance.choice([0, 0, 1, 30, 120]) + ["running"] * chance.randint(1, 60)
        states += ["waiting"] * chance.choice([0, 0, 5, 100])
    return states


@pytest.mark.parametrize(("steps", "least_in_place"), [([8, 10, 12], 0.9), ([10, 10, 40, 150], 0.7)])
def test_runnable_time_adds_up_and_lies_where_it_was(rows, steps, least_in_place):
    chance = random.Random(1)
    states = schedule(chance, 100_000)
    readings, cpu, queued, pending, due = [], 0, 0, 0, 0
    for tick, state in enumerate(states):
        if state == "running":
            queued, pending = queued + pending, 0
        if tick == due:
            readings.append(f"{state.replace('runnable', 'running')} {tick * 100} {cpu} {queued} 1 7")
            due, counted = due + chance.choice(steps), queued
        cpu += 100 * (state == "running")
        pending += 100 * (state == "runnable")
    found = rows(*readings)
    assert all(before[2] <= after[1] < after[2] for before, after in zip(found, found[1:]))
    ticks = [tick for state, start, end, _ in found if state == "runnable" for tick in range(start, end, 100)]
    assert 100 * len(ticks) == pytest.approx(counted, rel=0.01)
    assert sum(states[tick // 100] == "runnable" for tick in ticks) > least_in_place * len(ticks)
