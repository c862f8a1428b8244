"""Every kernel is recorded, with a stack and times, by an independent count."""

import pytest
from support.gpu import PROGRAMS, kernel_counts, printed, run, run_plain

from bench.common import find_nsys

BETWEEN_MARKERS = """kernels,
    (SELECT min(launch_ns) AS first, max(launch_ns) AS last FROM kernels WHERE name = 'marker')
    WHERE launch_ns > first AND launch_ns < last"""
PACKAGES = {"torch": ["torch"], "torch.compile": ["torch", "triton"], "cupy": ["torch"], "jax": ["jax"]}


def assert_complete(trace, expected):
    assert kernel_counts(trace) == (expected, expected, expected)
    assert trace.rows("SELECT * FROM losses") == []


@pytest.mark.parametrize("framework", PACKAGES)
def test_framework_agrees_with_its_profiler(gpu, framework, monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    # Tuning may choose another algorithm, with another number of kernels, in each run.
    monkeypatch.setenv("XLA_FLAGS", "--xla_gpu_autotune_level=0")
    command = [*gpu.command(PROGRAMS / "counted.py", needs=["cupy", *PACKAGES[framework]]), framework]
    expected = printed("kernels", run([*command, "profile"]))
    trace = gpu.trace(command, "--graph-nodes")
    assert trace.returncode == 0, trace.stderr
    assert trace.count(BETWEEN_MARKERS) == expected > 0
    assert_complete(trace, trace.count("kernels"))


@pytest.mark.parametrize("mode", ["full", "events"])
def test_static_runtime_agrees_with_its_own_count(gpu, mode):
    trace = gpu.trace([*gpu.command(PROGRAMS / "soak.cu"), 50_000], "--mode", mode)
    assert printed("kernels", trace) == 50_000
    assert_complete(trace, 50_000)


def test_inside_nsight_systems(gpu, tmp_path):
    nsys = find_nsys() or pytest.skip("Nsight Systems was not found")

    def recorded_bytes(launches):
        output = tmp_path / f"nsys{launches}"
        around = [nsys, "profile", "--trace=cuda", "--sample=none", "--cpuctxsw=none", f"--output={output}"]
        trace = gpu.trace([*gpu.command(PROGRAMS / "soak.cu"), launches], around=around)
        assert f"kernels={launches}" in trace.stdout, trace.stderr
        assert_complete(trace, launches)
        return sum(path.stat().st_size for path in tmp_path.glob(f"{output.name}.*"))

    # The copy inside Nsight Compute cannot read its own files, but their size shows that it saw the launches.
    assert recorded_bytes(100_000) - recorded_bytes(10) > 10 * 100_000


@pytest.mark.soak
def test_twenty_million_kernels_in_flat_memory(gpu):
    launches = 20_000_000
    command = gpu.command(PROGRAMS / "soak.cu")
    untraced_mib = max(printed("resident_mib", run_plain(*command, 100_000)))
    trace = gpu.trace([*command, launches])
    added_mib = [mib - untraced_mib for mib in printed("resident_mib", trace)]
    print("MiB added, after each tenth of the launches:", added_mib)
    assert printed("kernels", trace) == launches
    assert_complete(trace, launches)
    assert max(added_mib) < 128
    assert added_mib[-1] - added_mib[4] < 16
