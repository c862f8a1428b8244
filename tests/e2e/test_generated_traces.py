"""The benchmarks' generator writes what it is asked for, and the writer stores it compactly."""

import subprocess

import pytest
from support.sim import Trace


@pytest.fixture
def generate(sim, tmp_path):
    def run(*options):
        command = [sim.build_dir / "bench/generate", *options, tmp_path / "trace"]
        subprocess.run(command, check=True, capture_output=True)
        return Trace(sim, tmp_path / "trace")

    return run


def test_the_options_shape_the_job(generate):
    trace = generate("--launches=3000", "--streams=7", "--stacks=900", "--allocations=50", "--ranks=2")
    counts = "count(end_ns), count(DISTINCT stream_id), count(DISTINCT stack_id), count(line)"
    assert trace.tuples(f"SELECT {counts} FROM kernels GROUP BY process") == [(3000, 7, 900, 3000)] * 2
    assert trace.count("calls WHERE name = 'cudaMalloc'") == 2 * 50
    report = trace.report()
    assert report["losses"] == []
    assert not any(finding["wrong_results"] for finding in report["findings"])


def test_a_launch_takes_at_most_120_bytes_even_with_new_arguments(generate):
    (path,) = generate("--launches=200000", "--unique-arguments").files
    assert path.stat().st_size <= 120 * 200_000
