"""Choosing the steps that --keep spares, from counts alone."""

import subprocess

import pytest

FORWARD, OPTIMIZER, OTHER = 1, 2, 3  # slots


def phase(seconds, step_ms, launches, beat, slots):
    return f"{seconds}:{step_ms}:{launches}:{beat}:{sum(1 << slot for slot in slots)}"


def train(seconds, step_ms=30, launches=300, beat=FORWARD):
    return phase(seconds, step_ms, launches, beat, [FORWARD, OPTIMIZER])


def evaluate(seconds):
    return phase(seconds, 10, 100, FORWARD, [FORWARD])


def other(seconds):
    return phase(seconds, 7, 60, OTHER, [OTHER])


JOBS = {
    "a slowdown": ([train(10), train(100, 90)], [0]),
    "long steps": ([train(60, 2500), evaluate(20), train(600, 7000)], [0]),
    "a slow warm-up": ([train(10, 500), train(100)], [0, 1]),
    "a warm-up that tunes kernels": ([train(10, 500, 5000), train(100)], [0, 1]),
    "evaluation first": ([evaluate(5), train(100)], [0, 1]),
    "evaluation with the same beat": ([train(20), evaluate(8), train(100, 90)], [0]),
    "evaluation takes the beat": ([train(10, beat=OPTIMIZER), evaluate(8), train(100, 90)], [0]),
    "another loop between": ([train(10), other(5), train(50, 90), train(50, 60)], [0]),
    "epochs add up": ([train(10), other(8), train(10), other(15)], [0]),
    "a longer loop": ([train(10), other(100)], [0, 1]),
    "more launches later on": ([train(60), train(600, 90, 900)], [0]),
    "a night without work": ([train(10), phase(3600, 4_000_000, 0, FORWARD, []), train(100, 90)], [0]),
}


@pytest.mark.parametrize("job", JOBS)
def test_they_are_the_quickest_steps_of_the_longest_loop(build_dir, job):
    phases, expected = JOBS[job]
    chosen = subprocess.check_output([build_dir / "tests/host/programs/usual_steps", *phases], text=True)
    assert sorted(set(map(int, chosen.split()))) == expected
    assert len(chosen.split()) <= len(expected) + 1
