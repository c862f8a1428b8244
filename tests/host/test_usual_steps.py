"""Choosing the steps that --keep spares, from counts alone."""

import subprocess

import pytest

INPUT, FORWARD, BACKWARD, OPTIMIZER, OTHER, OTHER_BEAT = SLOTS = range(6)


def phase(seconds, step_ms, beat, counts):
    return ":".join(map(str, [seconds, step_ms, beat, *(counts.get(slot, 0) for slot in SLOTS)]))


def train(seconds, step_ms=30, layers=100, beat=INPUT):
    return phase(seconds, step_ms, beat, {INPUT: 1, FORWARD: layers, BACKWARD: 2 * layers, OPTIMIZER: 1})


def evaluate(seconds, beat=INPUT):
    return phase(seconds, 10, beat, {INPUT: 1, FORWARD: 100})


def other(seconds):
    return phase(seconds, 7, OTHER_BEAT, {OTHER: 60, OTHER_BEAT: 1})


def epochs(count, step_ms):
    return [train(2, step_ms, beat=OPTIMIZER), evaluate(1, beat=OPTIMIZER)] * count


JOBS = {
    "a slowdown": ([train(10), train(100, 90)], [0]),
    "a slowdown with more launches": ([train(10), train(100, 90, layers=300)], [0]),
    "a slowdown with fewer launches": ([train(10), train(100, 90, layers=30)], [0]),
    "long steps": ([train(60, 2500), evaluate(20), train(600, 7000)], [0]),
    "a slow warm-up": ([train(10, 500), train(100)], [0, 1]),
    "a warm-up that tunes kernels": ([train(10, 500, layers=2000), train(100)], [0, 1]),
    "loading weights first": ([phase(5, 2, INPUT, {INPUT: 1}), train(100)], [0, 1]),
    "evaluation first": ([evaluate(40), train(100)], [0, 1]),
    "evaluation with the same beat": ([train(20), evaluate(8), train(100, 90)], [0]),
    "evaluation takes the beat": ([train(10, beat=OPTIMIZER), evaluate(8), train(100, 90)], [0]),
    "frequent evaluation": ([*epochs(5, 30), *epochs(30, 90)], [0]),
    "another loop between": ([train(10), other(5), train(50, 90), train(50, 60)], [0]),
    "epochs add up": ([train(10), other(6), train(10), other(12)], [0]),
    "a longer loop": ([train(10), other(100)], [0, 1]),
    "a night without work": ([train(10), phase(3600, 4_000_000, INPUT, {}), train(100, 90)], [0]),
}


@pytest.mark.parametrize("job", JOBS)
def test_they_are_the_quickest_steps_of_the_longest_loop(build_dir, job):
    phases, expected = JOBS[job]
    chosen = subprocess.check_output([build_dir / "tests/host/programs/usual_steps", *phases], text=True)
    assert sorted(set(map(int, chosen.split()))) == expected
    assert len(chosen.split()) <= len(expected) + 1
