"""What the reports on the programs for memory and layers should say, recorded afresh or stored."""

import pytest

from support.labels import place_of

MIB = 1 << 20
BACKWARD_STEPS = {
    "aten::conv2d": "ConvolutionBackward0",
    "aten::batch_norm": "CudnnBatchNormBackward0",
    "aten::relu_": "ReluBackward0",
    "aten::max_pool2d": "MaxPool2DWithIndicesBackward0",
}


def entry(report, cause):
    (only,) = [each for each in report["findings"] + report["notes"] if each["cause"] == cause]
    return only


def check_leak(report, file, line):
    """Both programs keep 256 MiB in each step."""
    leak = entry(report, "leak")
    assert place_of(leak["location"]) == (file, line)
    assert leak["evidence"]["bytes_each_step"] == pytest.approx(256 * MIB, rel=0.02)
    assert leak["evidence"]["runs_out_in_step"] == pytest.approx(
        report["memory"]["device_bytes"] / (256 * MIB), rel=0.07
    )
    assert "GPU memory" in report["conclusion"]


def check_too_large(report, holders_line):
    note = entry(report, "out-of-memory")
    assert "other processes" not in note["summary"] and "Ask for less" in note["fix"]
    assert note["evidence"]["wanted_bytes"] > report["memory"]["device_bytes"] / 2
    assert [place["location"]["line"] for place in note["related"]] == [holders_line]


def check_operators(report, profiled):
    """`profiled` has torch.profiler's seconds a step, with backward steps under their own names."""
    whole = report["gpu_time"]
    backward = {name: profiled[step] for name, step in BACKWARD_STEPS.items()}
    ours = {row["name"]: row for row in whole["operators"]}
    apart = sum(
        abs(row["forward_s"] + row["optimizer_s"] - profiled.get(name, 0))
        + abs(row["backward_s"] - backward.get(name, 0))
        for name, row in ours.items()
    )
    assert apart <= 0.05 * sum(profiled.values())
    assert whole["seconds"] == pytest.approx(sum(profiled.values()), rel=0.05)
    assert whole["tied_backward_s"] >= 0.9 * whole["backward_s"]
