"""CUDA calls from unusual places."""

import pytest
from support.sim import line_of

LAUNCHED = f"kernels WHERE line = {line_of('callers.c', 'launch')}"


@pytest.mark.parametrize(
    ("scenario", "kernels"),
    [
        pytest.param("small_stack", 10, marks=pytest.mark.unsanitized),
        pytest.param("coroutine", 20, marks=pytest.mark.unsanitized),
        ("racing_start", 80),
        ("beside_a_capture", 500),
        ("spawning", 20),
        ("signal_storm", 20000),
    ],
)
def test_every_kernel_has_its_times_and_line(sim, mode, scenario, kernels):
    trace = sim.run("callers", scenario, mode=mode)
    assert trace.stderr == ""
    assert trace.tuples("SELECT count(*), count(end_ns), count(line) FROM kernels") == [(kernels,) * 3]
    assert trace.rows("SELECT * FROM losses") == []


@pytest.mark.parametrize("scenario", ["exit_in_handler", "exit_in_callback"])
def test_the_program_may_exit_in_the_middle_of_a_call(sim, mode, scenario):
    trace = sim.run("callers", scenario, mode=mode)
    assert trace.count(LAUNCHED) == 10
    assert trace.count("kernels WHERE end_ns IS NULL") == trace.value("SELECT total(count) FROM losses")
    assert trace.value("SELECT ending FROM processes") == "exit"


def test_a_library_may_use_cuda_while_it_is_loaded_and_unloaded(sim, mode):
    trace = sim.run("callers", "plugin", sim.program("libraries/plugin.so"), mode=mode)
    lines = [line_of("libraries/plugin.c", mark) for mark in ("load", "unload")]
    assert trace.tuples("SELECT line, count(end_ns) FROM kernels GROUP BY 1") == [
        (line, 15) for line in lines
    ]


def test_a_thread_in_the_loader_and_one_in_a_hook_do_not_wait_for_each_other(sim, mode):
    trace = sim.run("callers", "plugin_beside_launches", sim.program("libraries/plugin.so"), mode=mode)
    assert trace.count("kernels WHERE file GLOB '*/plugin.c'") == 900
    assert trace.rows("SELECT * FROM losses") == []
