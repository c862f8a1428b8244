"""The time that cuwhy takes at a process's end does not change how it ends."""

import signal

import pytest
from support.sim import line_of


def test_a_queued_callback_is_not_run_on_destroyed_state(sim, mode):
    trace = sim.run("leaving", "callback_is_queued", mode=mode)
    assert trace.count("callbacks WHERE start_ns > 0") == 0
    assert trace.count("kernels") == 1


def test_a_queued_callback_is_not_run_after_python_has_shut_down(sim, mode):
    assert sim.run("interpreter.py", "callback_queued_at_exit", mode=mode).stdout == ""


def test_work_that_is_not_awaited_takes_no_other_times_with_it(sim, mode):
    trace = sim.run("leaving", "skip_handlers_behind_a_callback", mode=mode)
    assert trace.tuples("SELECT count(*), count(end_ns) FROM kernels") == [(201, 200)]
    assert trace.tuples("SELECT kind, count FROM losses") == [("gpu-times", 1)]


def test_an_exit_handlers_own_work_is_awaited(sim, mode):
    assert sim.run("leaving", "handler_joins_a_waiter", mode=mode).count("kernels WHERE end_ns > 0") == 2


def test_queued_work_is_awaited_before_the_exit_handlers(sim):
    assert sim.run("leaving", "thread_outlives_its_state").count("kernels WHERE end_ns > 0") == 1


@pytest.mark.unsanitized
@pytest.mark.parametrize("variant", ["fault", "leave"])
def test_a_thread_that_faults_or_leaves_after_the_last_exit_handler_is_held(sim, variant):
    trace = sim.preload("leaving", "late_fault", variant, env={"SIM_INSTANT": 1})
    assert trace.tuples("SELECT count(*), (SELECT ending FROM processes) FROM kernels") == [(20000, "exit")]


@pytest.mark.unsanitized
@pytest.mark.parametrize("variant", ["_exit", "exit", "_exit-sleeping"])
def test_a_watchdog_decides_the_status_and_output(sim, mode, variant):
    assert sim.run("leaving", "watchdog", variant, mode=mode, status=124).stdout == ""


@pytest.mark.parametrize(("variant", "kernels"), [("exit", 6), ("jump", 16)])
def test_recording_goes_on_after_a_handler_has_left_a_call(sim, mode, variant, kernels):
    trace = sim.run("leaving", "jump_and_go_on", variant, mode=mode)
    assert trace.tuples("SELECT count(*), count(line) FROM kernels") == [(kernels, kernels)]
    assert trace.count("allocations WHERE freed_ns IS NULL") == 0


@pytest.mark.parametrize("variant", ["return", "_exit", "reset", "profiler", "one-of-two"])
def test_the_work_of_a_context_that_has_faulted_is_not_awaited(sim, mode, variant):
    trace = sim.run("leaving", "end_after_a_fault", variant, mode=mode, env={"SIM_DEVICES": 2})
    assert trace.stdout == ""
    assert trace.column("SELECT end_ns FROM kernels ORDER BY call_id")[7:] == [None]
    assert trace.column("SELECT DISTINCT kind FROM losses") == ["gpu-times"]


def test_a_workers_failure_is_reported(sim):
    trace = sim.run("interpreter.py", "failing_worker")
    assert trace.meta("exit_status") == 3
    assert trace.report()["status"] == "failed"


def test_a_crash_does_not_pass_for_an_exec_that_failed(sim):
    trace = sim.preload("leaving", "crash_after_failed_exec", status=-signal.SIGKILL)
    assert trace.meta("left_by") is None
    assert trace.report()["status"] == "failed"


def test_an_error_past_the_size_limit_keeps_its_line(sim):
    trace = sim.run("leaving", "fail_late", options=["--max-size", "500K"], env={"SIM_INSTANT": 1})
    assert trace.files[0].stat().st_size <= 500 << 10
    assert f"leaving.c:{line_of('leaving.c', 'late-failure')}" in trace.stderr
    assert trace.report()["verdict"].startswith("In the part that was recorded")
    late_start = trace.value("SELECT max(start_ns) - min(start_ns) FROM calls")
    assert trace.report()["wall_s"] <= late_start / 1e9 - 0.9


def test_the_programs_own_database_in_the_folder_is_left_alone(sim):
    assert sim.run("interpreter.py", "database_beside_the_trace").stdout == "[('ok',)]\n"


def test_wrappers_of_host_nodes_are_bounded(sim):
    assert sim.run("leaving", "many_host_nodes").column("SELECT kind FROM losses") == ["callbacks"]


def test_a_warning_holds_no_terminal_escape(sim):
    folder = "/dev/null/\x1b[2J\x9b"
    warning = sim.preload("basic", env={"CUWHY_OUTPUT": folder}).stderr
    assert "/dev/null/?[2J??" in warning
