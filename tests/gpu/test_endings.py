"""Crashes, hangs, signals and traces that cannot be written, with the real driver."""

import signal

import pytest
from support.gpu import PROGRAMS, kernel_counts, printed, run
from support.sim import at, eventually

STAGES, SOAK, GIL_DEADLOCK = (PROGRAMS / name for name in ("stages.cu", "soak.cu", "gil_deadlock.py"))
CRASHES = {"abort": signal.SIGABRT, "segfault": signal.SIGSEGV, "kill": signal.SIGKILL}

pytestmark = pytest.mark.parametrize("mode", ["full", "events"])


@pytest.mark.parametrize("how", CRASHES)
def test_a_crash_keeps_every_call_and_names_the_work_in_flight(gpu, mode, how):
    trace = gpu.trace([*gpu.command(STAGES), "crash", how], "--mode", mode)
    assert trace.returncode == 128 + CRASHES[how]
    assert kernel_counts(trace) == (101, 101, 100)
    assert trace.value("SELECT ending FROM processes") == "cut-short"
    assert CRASHES[how].name in trace.text()
    assert f"In flight: spin at {at(STAGES, 'in-flight')}" in trace.text()


def test_the_first_error_has_its_line_and_its_launch(gpu, mode):
    trace = gpu.trace([*gpu.command(STAGES), "bad_address"], "--mode", mode)
    assert trace.returncode == 1
    assert at(STAGES, "first-error") in trace.text()
    assert at(STAGES, "bad-launch") in trace.text()


def test_a_running_program_names_the_kernel_that_it_waits_for(gpu, mode):
    with gpu.start([*gpu.command(STAGES), "long_kernel"], "--mode", mode) as job:
        job.wait_for("launched")
        text = job.trace.blocked_text(1)
    assert f"cudaDeviceSynchronize at {at(STAGES, 'endless-sync')}" in text
    assert f"spin at {at(STAGES, 'endless')}" in text


def test_the_gil_deadlock_is_explained(gpu, mode):
    with gpu.start(gpu.command(GIL_DEADLOCK), "--mode", mode) as job:
        job.wait_for("waiting")
        eventually(lambda: job.trace.files)
        text = job.trace.blocked_text(2)
    assert f"the callback enqueued at {at(GIL_DEADLOCK, 'enqueue')}" in text
    assert f"{at(GIL_DEADLOCK, 'wait')} holds the GIL" in text


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_program_and_gives_a_verdict(gpu, mode, number):
    with gpu.start([*gpu.command(STAGES), "serve"], "--mode", mode) as job:
        job.wait_for("serving")
        job.process.send_signal(number)
        trace = job.finish(-number)
    assert trace.count("kernels") == 100
    assert number.name in trace.stderr


def test_a_size_limit_leaves_the_program_unharmed(gpu, mode):
    trace = gpu.trace([*gpu.command(SOAK), 100_000], "--mode", mode, "--max-size", "1M")
    assert printed("kernels", trace) == 100_000
    assert trace.files[0].stat().st_size <= 1 << 20
    assert trace.count("kernels") > 0
    assert "size-limit" in [loss["kind"] for loss in trace.report()["losses"]]


def test_a_folder_that_cannot_be_made_gives_one_warning(gpu, mode):
    variables = [f"LD_PRELOAD={gpu.library}", "CUWHY_OUTPUT=/dev/null/trace", f"CUWHY_MODE={mode}"]
    done = run(["env", *variables, *gpu.command(SOAK), 1000])
    assert printed("kernels", done) == 1000
    assert len(done.stderr.splitlines()) == 1
