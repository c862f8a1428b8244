"""Crashes, hangs and signals."""

import os
import pty
import signal

import pytest
from support.sim import Trace, at, eventually, line_of

ENDINGS = {"_exit": 7, "abort": -signal.SIGABRT, "segfault": -signal.SIGSEGV, "kill": -signal.SIGKILL}


@pytest.mark.parametrize("how", ["run", "preload"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_crash_loses_no_call(sim, ending, how, mode):
    trace = sim.run("endings", "crash", ending, how=how, mode=mode, status=ENDINGS[ending])
    assert trace.count(f"kernels WHERE line = {line_of('endings.c', 'launch')}") == 100
    assert trace.count("calls WHERE kind = 'context-sync'") == 1
    assert trace.value("SELECT ending FROM processes") == "cut-short"


def test_gpu_times_are_saved_when_a_program_skips_its_exit_handlers(sim, mode):
    assert sim.run("endings", "crash", "_exit", mode=mode, status=7).count("kernels WHERE end_ns > 0") == 100


def test_gpu_times_are_saved_while_the_program_runs(sim, mode):
    with sim.start("endings", "crash_when_told", "abort", mode=mode) as job:
        job.wait_for("launched")
        eventually(lambda: job.trace.count("kernels WHERE end_ns > 0") == 100)
        assert job.trace.value("SELECT ending FROM processes") == "running"
        job.resume()
        trace = job.finish(-signal.SIGABRT)
    assert trace.tuples("SELECT count(*), count(end_ns) FROM kernels") == [(101, 100)]
    assert "SIGABRT" in trace.stderr
    assert at("endings.c", "in-flight") in trace.stderr


def test_a_running_program_is_told_where_it_hangs(sim, mode):
    with sim.start("endings", "stuck_callback", mode=mode) as job:
        job.wait_for("stuck")
        places = [at("endings.c", "stuck-sync"), at("endings.c", "stuck-callback")]
        eventually(lambda: all(text in job.trace.text() for text in places))
        assert job.trace.column("SELECT what FROM unfinished ORDER BY 1") == ["call", "callback"]
        job.resume()
        trace = job.finish()
    assert trace.count("unfinished") == 0
    assert trace.count("callbacks") == 1


def test_a_deadlock_on_the_gil_is_named(sim):
    with sim.start("interpreter.py", "gil_deadlock") as job:
        job.wait_for("waiting")
        blocked = [("call", "held"), ("callback", "awaited")]
        eventually(lambda: job.trace.tuples("SELECT what, gil FROM unfinished ORDER BY 1") == blocked)
        eventually(lambda: "GIL" in job.trace.text())
        assert at("interpreter.py", "wait") in job.trace.text()
        assert at("interpreter.py", "enqueue") in job.trace.text()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_cuwhy_run_ends_the_program_and_gives_a_verdict(sim, number):
    with sim.start("endings", "server") as job:
        job.wait_for("serving")
        job.process.send_signal(number)
        trace = job.finish(-number)
    assert trace.count("kernels") == 100
    assert number.name in trace.stderr


def test_a_program_that_handles_the_signal_ends_as_it_likes(sim):
    with sim.start("endings", "server", "handles") as job:
        job.wait_for("serving")
        os.kill(job.process.pid, signal.SIGTERM)
        trace = job.finish(0)
    assert trace.stdout == "signals: 1\n"
    assert trace.tuples("SELECT count(end_ns), (SELECT ending FROM processes) FROM kernels") == [
        (100, "exit")
    ]


def test_ctrl_c_to_the_whole_group_ends_the_program_and_gives_a_verdict(sim):
    with sim.start("endings", "server") as job:
        job.wait_for("serving")
        os.killpg(job.process.pid, signal.SIGINT)
        trace = job.finish(-signal.SIGINT)
    assert trace.count("kernels") == 100
    assert "SIGINT" in trace.stderr


def test_ctrl_c_at_a_terminal_reaches_the_program_once(sim):
    output = sim.folder / "trace"
    command = [sim.cuwhy, "run", "-q", "-o", output, "--", *sim.command("endings", "server", "handles")]
    pid, terminal = pty.fork()
    if not pid:
        os.execve(sim.cuwhy, command, sim.environment())
    with open(terminal, "r+b", buffering=0) as screen:
        assert b"serving" in screen.readline()
        screen.write(b"\x03")
        assert screen.readline().endswith(b"signals: 1\r\n")
        assert os.waitpid(pid, 0)[1] == 0
    assert Trace(sim, output).count("kernels WHERE end_ns > 0") == 100


def test_cuwhy_run_waits_for_a_worker_that_outlives_its_parent(sim):
    trace = sim.run("endings", "orphan", options=[])
    assert trace.count("kernels WHERE end_ns > 0") == 200
    assert trace.meta("symbolized") == 1
