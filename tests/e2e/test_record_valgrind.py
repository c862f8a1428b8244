"""A program that runs under Valgrind, which reads all of its memory and checks each system call."""

import shutil
import signal

import pytest

pytestmark = [
    pytest.mark.integration,
    pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind"),
]

# The loader reads a short run path a word at a time.
SUPPRESSION = "{\nrun-path\nMemcheck:Addr8\nfun:strncmp\nfun:is_dst\n}\n"


def under_valgrind(sim, *command):
    (sim.folder / "loader.supp").write_text(SUPPRESSION)
    options = ["--suppressions=loader.supp", "--leak-check=full", "--show-leak-kinds=definite"]
    return ["valgrind", *options, "--errors-for-leak-kinds=definite", *sim.command(*command)]


def test_valgrind_has_nothing_to_say_about_the_recorder(sim, mode):
    trace = sim.run(*under_valgrind(sim, "basic"), mode=mode)
    assert trace.stdout == "callbacks=1\n"
    assert "ERROR SUMMARY: 0 errors" in trace.stderr
    assert "sigprocmask" not in trace.stderr
    assert mode != "full" or "would interrupt system calls" in trace.meta("sampling")
    assert trace.tuples("SELECT count(end_ns), count(line) FROM kernels") == [(10, 10)]


def test_sigterm_ends_a_program_under_valgrind(sim):
    with sim.start(*under_valgrind(sim, "endings", "server")) as job:
        job.wait_for("serving")
        job.process.terminate()
        trace = job.finish(-signal.SIGTERM)
    assert trace.count("kernels") == 100
