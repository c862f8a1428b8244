"""The recorder's own locks, memory and messages do no harm."""

import pytest

COMPLETE = "SELECT count(*), count(end_ns), count(line) FROM kernels"
NO_CUPTI = {"CUWHY_CUPTI": "/absent"}


@pytest.mark.parametrize(
    "scenario",
    [
        pytest.param("fork_without_handlers", marks=pytest.mark.unsanitized),
        pytest.param("small_signal_stack", marks=pytest.mark.unsanitized),
        pytest.param("smallest_thread_stacks", marks=pytest.mark.unsanitized),
        pytest.param("neighbouring_stacks", marks=pytest.mark.unsanitized),
        pytest.param("fork_in_handler", marks=pytest.mark.unsanitized),
        "compare_pointers",
        "main_ends_first",
        "scan_own_memory",
    ],
)
def test_every_kernel_has_its_times_and_line(sim, mode, scenario):
    trace = sim.run("hazards", scenario, mode=mode)
    assert trace.tuples(COMPLETE) == [(10, 10, 10)]
    assert trace.rows("SELECT * FROM losses") == []


def test_a_thread_is_not_cancelled_while_it_starts_the_recorder(sim):
    trace = sim.run("hazards", "cancelled_start", env=NO_CUPTI | {"SIM_INSTANT": 1})
    assert trace.tuples(COMPLETE) == [(10, 10, 10)]


def test_the_first_call_may_come_while_a_constructor_holds_the_loader(sim, mode):
    trace = sim.run("hazards", "start_beside_loader", sim.program("libraries/slow_plugin.so"), mode=mode)
    assert trace.tuples(COMPLETE) == [(15, 15, 15)]


@pytest.mark.parametrize("how", ["return", "exit_group", "daemon"])
def test_work_that_is_still_queued_at_the_end_is_timed(sim, how):
    assert sim.run("hazards", "leave_work_queued", how).tuples(COMPLETE) == [(10, 10, 10)]


def test_a_warning_stays_out_of_a_file_that_took_the_place_of_stderr(sim):
    sim.run("hazards", "stderr_is_a_file", env=NO_CUPTI)
    assert (sim.folder / "own").read_text() == ""


def test_a_warning_raises_no_sigpipe(sim):
    assert sim.run("hazards", "stderr_is_broken", env=NO_CUPTI).count("kernels") == 10


@pytest.mark.unsanitized
def test_a_deeply_bound_library_is_found_beside_its_caller_and_recorded(sim, mode):
    trace = sim.run("hazards", "deep_binding", "$ORIGIN/libraries/on_request.so", mode=mode)
    assert trace.tuples(COMPLETE) == [(20, 20, 20)]
    assert trace.rows("SELECT * FROM losses") == []


@pytest.mark.unsanitized
def test_what_the_constructor_of_a_deeply_bound_library_launches_is_a_loss(sim):
    trace = sim.run("hazards", "deep_binding", sim.program("libraries/plugin.so"))
    assert trace.value("SELECT total(count) FROM losses WHERE kind = 'calls'") == 5
