"""The GPU's time by layer, and who holds its memory. Run these alone: some fill the GPU."""

import pytest
from support.gpu import PROGRAMS, printed, run
from support.gpu_work import check_leak, check_operators, check_too_large
from support.labels import blamed_lines


@pytest.mark.parametrize(
    ("file", "options"), [("leak.cu", []), ("kept_losses.py", []), ("kept_losses.py", ["--tensors"])]
)
def test_a_leak_is_told_its_line(gpu, file, options):
    report = gpu.trace([*gpu.command(PROGRAMS / file), 30], *options).report()
    check_leak(report, file, *blamed_lines(PROGRAMS / file))


def test_expandable_segments_are_not_taken_for_other_processes(gpu):
    source = PROGRAMS / "too_large.py"
    check_too_large(gpu.trace(gpu.command(source), "--tensors").report(), *blamed_lines(source))


def test_operators_agree_with_torch_profiler(gpu):
    command = gpu.command(PROGRAMS / "resnet_operators.py")
    check_operators(gpu.trace(command).report(), printed("step_s", run([*command, "profile"])))
