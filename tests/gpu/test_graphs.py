"""Graphs that CUPTI can harm."""

import pytest
from support.gpu import PROGRAMS, printed

RUNS = 20  # the fault depends on when CUPTI is flushed


@pytest.mark.soak
@pytest.mark.parametrize("options", [[], ["--graph-nodes"]], ids=["whole", "nodes"])
def test_jax_survives_the_first_launch_of_its_graph(gpu, options):
    command = gpu.command(PROGRAMS / "jax_fused_steps.py")
    for _ in range(RUNS):
        trace = gpu.trace(command, *options)
        assert printed("finite", trace)
        assert trace.column("SELECT source FROM gpu_sources") == ["cupti"]
        assert trace.count("graph_launches WHERE end_ns > start_ns") == trace.count("graph_launches") > 0
        assert trace.count("kernels WHERE end_ns IS NULL") == trace.count("copies WHERE end_ns IS NULL") == 0
