"""The sampler does a program no harm, and a sandbox only takes parts of the samples away."""

import pytest
from support.samples import at_line, require_native_stacks, share, total

RUNNING = "state = 'running'"
UNSANITIZED = pytest.mark.unsanitized
# Only the timer's handler can find this line, so it shows that the signals came.
WORK = at_line("sampler_hazards.c", "work")


@pytest.mark.parametrize(
    "scenario",
    [
        "waits",
        "takes_signals handles",
        "takes_signals ignores",
        "takes_signals resets",
        "own_timer",
        "changes_ids",
        "forks",
        "execs 30",
        "descriptors",
        pytest.param("tiny_coroutine", marks=UNSANITIZED),
        pytest.param("tiny_coroutine disabled", marks=UNSANITIZED),
        "process_signal",
        "stopped_by_collector",
    ],
)
def test_the_program_notices_nothing_and_its_stacks_are_taken(sim, scenario):
    trace = sim.run("sampler_hazards", *scenario.split())
    require_native_stacks(trace)
    assert trace.column("SELECT DISTINCT value FROM meta WHERE key = 'sampling'") == ["on"]
    assert total(trace, f"{WORK} AND {RUNNING}") > 0


@pytest.mark.parametrize(
    ("scenario", "words"),
    [
        ("own_profiler", "profiler's signal handler"),
        ("stale_signal_stack before", "signal stack of its own"),
        ("stale_signal_stack after", "signal stack of its own"),
        ("stale_signal_stack past_hook", "signal stack of its own"),
    ],
)
def test_native_stacks_are_given_up_where_they_could_harm(sim, scenario, words):
    trace = sim.run("sampler_hazards", *scenario.split())
    require_native_stacks(trace)
    assert words in trace.meta("sampling")
    assert share(trace, "stack_id IS NULL", RUNNING) > 0.3
    assert trace.count("losses") == 0


@UNSANITIZED
def test_a_handler_may_jump_out_of_the_samplers_again_and_again(sim):
    trace = sim.run("sampler_hazards", "jumps_out")
    require_native_stacks(trace)
    assert int(trace.stdout) >= 3


@UNSANITIZED
def test_threads_that_end_leave_no_timer_or_stack_behind(sim):
    trace = sim.run("sampler_hazards", "short_threads")
    require_native_stacks(trace)
    mappings, timers = map(int, trace.stdout.split())
    assert mappings < 40 and timers == 0
    assert trace.value(f"SELECT count(DISTINCT thread_id) FROM samples WHERE {WORK}") > 5


def test_the_process_may_exit_while_its_threads_are_sampled(sim):
    for _ in range(10):
        trace = sim.run("sampler_hazards", "exit_while_working", status=7)
        assert trace.meta("ending") == "exit"
        assert trace.count("samples") > 0


def confined(sim, forbidden, *command):
    trace = sim.preload(*command, env={"SANDBOX": forbidden}, preloads=[sim.program("libraries/sandbox.so")])
    assert (trace.stderr, trace.count("losses"), trace.meta("ending")) == ("", 0, "exit")
    return trace


@pytest.mark.parametrize(
    ("forbidden", "words", "has_lines", "has_runnable"),
    [
        ("process_vm_readv", "forbids process_vm_readv", False, True),
        ("timer_create", "forbids CPU timers", False, True),
        ("timer_settime", "forbids CPU timers", False, True),
        ("new kernel", "would interrupt system calls", False, True),
        ("/proc", "forbids reading /proc", True, False),
        ("schedstat", "has no schedstat", True, False),
        ("unshare", "forbids close_range and unshare", True, False),
        ("process_vm_readv /proc", "collections; the sandbox forbids reading /proc", False, False),
    ],
)
def test_a_sandbox_takes_away_only_what_the_trace_says(sim, forbidden, words, has_lines, has_runnable):
    trace = confined(sim, forbidden, "host_causes", "busy_machine")
    if forbidden != "new kernel":
        require_native_stacks(trace)
    assert words in trace.meta("sampling")
    assert total(trace, RUNNING) > 0
    assert (total(trace, at_line("host_causes.c", "slow")) > 0) == has_lines
    assert (total(trace, "state = 'runnable'") > 0) == has_runnable


@pytest.mark.parametrize("forbidden", ["/proc", "schedstat", "unshare", "timer_create", "new kernel"])
def test_python_keeps_the_holders_line_in_a_sandbox(sim, forbidden):
    trace = confined(sim, forbidden, "host_causes.py", "gil_holder")
    assert share(trace, at_line("host_causes.py", "holder", "holder_"), "activity = 'gil'") > 0.8
    assert "native" not in trace.meta("sampling")


def test_a_wait_for_the_gil_is_seen_without_reading_memory(sim):
    trace = confined(sim, "process_vm_readv", "host_causes.py", "gil_holder")
    assert share(trace, "activity = 'gil' AND holder_stack_id IS NULL", "state = 'waiting'") > 0.5


@pytest.mark.parametrize(
    ("forbidden", "words"),
    [
        ("kill process_vm_readv", "forbids process_vm_readv"),
        ("trap process_vm_readv", "forbids process_vm_readv"),
        ("kill timer_create", "forbids CPU timers"),
        ("kill timer_settime", "forbids CPU timers"),
        ("kill timer_delete", "forbids CPU timers"),
        ("kill unshare", "forbids close_range and unshare"),
        ("kill reboot", None),
    ],
)
def test_a_filter_that_kills_is_tried_without_the_program_noticing(sim, tmp_path, forbidden, words):
    trace = confined(sim, forbidden, "sampler_hazards", "has_no_children")
    require_native_stacks(trace)
    assert words in trace.meta("sampling") if words else trace.meta("sampling") == "on"
    assert total(trace, RUNNING) > 0
    assert list(tmp_path.rglob("core*")) == []


@pytest.mark.parametrize("manner", ["", "kill", "kill, one thread"])
def test_a_sandbox_may_close_in_later(sim, manner):
    trace = confined(sim, manner, "sampled", "confined_later")
    assert "added a seccomp filter" in trace.meta("sampling")
    assert share(trace, "stack_id IS NULL", RUNNING) > 0
