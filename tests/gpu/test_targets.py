"""Programs that are hard on a tracer behave as they do untraced, and all their kernels are recorded."""

import pytest
from support.gpu import PROGRAMS, ROOT, each, kernel_counts, listed_programs, run_plain


@pytest.mark.parametrize("mode", ["full", "events"])
@each("target", listed_programs(ROOT / "tests/targets/targets.tsv"))
def test_unharmed_and_complete(gpu, target, mode):
    command = gpu.command(target["source"], target["flags"])
    plain = run_plain(*command)
    trace = gpu.trace(command, "--mode", mode, "--graph-nodes")
    assert (trace.returncode, trace.stdout) == (plain.returncode, plain.stdout), trace.stderr

    expected = int(target["marker_kernels"])
    kernels, stacks, times = kernel_counts(trace, "%marker%") if trace.files else (0, 0, 0)
    assert (kernels, stacks) == (expected, expected)
    # A program that ends badly may lose its last GPU times, and events cannot time a graph's nodes.
    if plain.returncode == 0 and mode == "full":
        assert times == expected


@pytest.mark.parametrize("options", [[], ["--graph-nodes"]], ids=["whole", "nodes"])
@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_graphs_outlive_the_programs_own_profiler(gpu, framework, options):
    command = [*gpu.command(PROGRAMS / "profiled_graphs.py", needs=["cupy", framework]), framework]
    trace = gpu.trace(command, *options)
    assert (trace.returncode, trace.stdout) == (0, run_plain(*command).stdout), trace.stderr
    assert "saw 0" not in trace.stdout
    assert trace.count("graph_launches WHERE end_ns > start_ns") == 9
