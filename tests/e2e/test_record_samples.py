"""Samples say what native threads did between their calls, and when they had no core."""

import signal

import pytest
from support.samples import BY_CHANCE, OVERLAPS, at_line, require_native_stacks, share, total, under_line
from support.sim import MS

pytestmark = BY_CHANCE

RUNNING, WAITING, RUNNABLE = (f"state = '{state}'" for state in ("running", "waiting", "runnable"))


# In a short gap, a sample has a stack only once the kernel's tick has met that spot.
PLACED = f"{RUNNING} AND stack_id NOT NULL"


def sampled(sim, *command, **settings):
    trace = sim.run(*command, **settings)
    require_native_stacks(trace)
    assert trace.count(OVERLAPS) == trace.count("losses") == 0
    return trace


def test_slow_host_work_is_at_its_own_line_under_its_caller(sim):
    trace = sampled(sim, "host_causes", "slow_function")
    assert (trace.meta("sampling"), trace.meta("sample_period_ns")) == ("on", MS)
    assert share(trace, PLACED, RUNNING) > 0.3
    assert share(trace, at_line("host_causes.c", "slow"), PLACED) > 0.6
    assert share(trace, under_line("host_causes.c", "slow-call"), PLACED) > 0.8
    assert trace.count("samples WHERE activity IS NOT NULL OR holder_stack_id IS NOT NULL") == 0
    assert trace.count("stack_frames WHERE binary LIKE '%libcuwhy%'") == 0


def test_a_gap_shorter_than_the_kernels_tick_gets_its_share(sim):
    trace = sampled(sim, "sampled", "two_gaps")
    assert share(trace, under_line("sampled.c", "short-gap"), PLACED) == pytest.approx(0.25, abs=0.15)
    assert share(trace, under_line("sampled.c", "long-gap"), PLACED) == pytest.approx(0.75, abs=0.15)


@pytest.mark.parametrize("frames", ["library", "large", "aligned", "handler"])
def test_a_stack_is_followed_through_unusual_frames(sim, frames):
    trace = sampled(sim, "sampled", "through", frames)
    assert share(trace, under_line("sampled.c", "through"), PLACED) > 0.85


def test_sampling_goes_on_after_the_main_thread_has_ended(sim):
    trace = sampled(sim, "sampled", "after_main")
    assert share(trace, under_line("sampled.c", "after-main"), f"{RUNNING} AND thread_id = 2") > 0.6


def test_a_library_that_is_loaded_again_and_again_keeps_its_lines(sim):
    trace = sampled(sim, "sampled", "reloads", sim.program("libraries/busy.so"))
    assert share(trace, at_line("libraries/busy.c", "busy"), RUNNING) > 0.1


# A sanitizer sizes frames at run time, which hides where they end.
@pytest.mark.unsanitized
def test_a_blocked_thread_is_waiting_at_its_line_and_a_call_has_no_samples(sim):
    trace = sampled(sim, "sampled", "blocked")
    assert share(trace, at_line("sampled.c", "sleep"), f"{WAITING} AND thread_id = 1") > 0.8
    assert share(trace, at_line("sampled.c", "locked-out"), f"{WAITING} AND thread_id = 2") > 0.8
    sync = trace.row("SELECT start_ns, end_ns FROM calls WHERE kind = 'context-sync' ORDER BY id LIMIT 1")
    inside = f"end_ns > {sync['start_ns'] + 2 * MS} AND start_ns < {sync['end_ns'] - 2 * MS}"
    assert trace.count(f"samples WHERE NOT {RUNNABLE} AND {inside}") == 0
    assert 2 <= trace.count(f"samples WHERE {at_line('sampled.c', 'sleep')} AND {WAITING}") <= 10


@pytest.mark.unsanitized
def test_a_blocked_threads_frame_pointer_is_found(sim):
    assert (
        share(sampled(sim, "sampled", "blocked_in_frame"), under_line("sampled.c", "framed"), WAITING) > 0.8
    )


@pytest.mark.parametrize("variant", ["loaded", "starved"])
def test_time_without_a_core_is_what_the_kernel_counted(sim, variant):
    trace = sim.run("host_causes", "busy_machine", variant)
    if "core" in trace.meta("sampling"):
        pytest.skip("this kernel does not count it")
    loop = "start_ns >= (SELECT max(start_ns) FROM calls WHERE kind = 'event-create')"
    assert total(trace, f"{RUNNABLE} AND {loop}") == pytest.approx(int(trace.stdout), rel=0.1)
    assert trace.count(OVERLAPS) == 0
    # A thread that has no core begins no call, so the rows must lie between the moments at which it did.
    calls_within = f"""calls c WHERE EXISTS (SELECT 1 FROM samples s WHERE {RUNNABLE}
                       AND c.start_ns BETWEEN s.start_ns + {MS} AND s.end_ns - {MS})"""
    assert trace.count(calls_within) < 0.3 * trace.count("calls")


def test_hundreds_of_idle_threads_make_few_rows_and_hide_no_busy_one(sim):
    trace = sampled(sim, "sampled", "idle_threads")
    assert trace.value(f"SELECT count(DISTINCT thread_id) FROM samples WHERE {WAITING}") == 301
    assert trace.value("SELECT avg(duration_ns) FROM samples WHERE thread_id > 1") > 50 * MS
    assert share(trace, at_line("sampled.c", "work"), f"{RUNNING} AND thread_id = 1") > 0.5


def test_samples_are_taken_only_in_windows(sim):
    trace = sampled(sim, "sampled", "windows", options=["-q", "--capture-range"])
    within = "windows w JOIN samples s ON s.start_ns >= w.start_ns AND s.end_ns <= w.end_ns"
    assert trace.count(within) == trace.count("samples")
    assert trace.value(f"SELECT count(DISTINCT w.start_ns) FROM {within}") == 2
    assert share(trace, under_line("sampled.c", "recorded"), RUNNING) > 0.6
    assert total(trace, under_line("sampled.c", "paused")) == 0


@pytest.mark.parametrize("variant", ["main_thread", "new_thread", "in_call"])
def test_a_window_that_opens_from_elsewhere_has_the_gap_under_way(sim, variant):
    trace = sampled(sim, "sampled", "late_window", variant, options=["-q", "--capture-range"])
    working = f"thread_id IN (SELECT thread_id FROM samples WHERE {under_line('sampled.c', 'under-way')})"
    assert share(trace, under_line("sampled.c", "under-way"), f"{working} AND NOT {RUNNABLE}") > 0.6


def test_a_loop_in_step_with_the_tick_does_not_give_one_function_the_whole_gap(sim):
    trace = sampled(sim, "sampled", "paced")
    shares = [share(trace, under_line("sampled.c", mark), RUNNING) for mark in ("decode", "resize")]
    assert 0 < max(shares) < 0.7


def test_samples_outlive_a_kill(sim):
    trace = sampled(sim, "sampled", "killed", status=-signal.SIGKILL)
    assert share(trace, at_line("sampled.c", "work"), RUNNING) > 0.5


@pytest.mark.parametrize(
    "settings",
    [
        {"options": ["-q", "--no-sampling"]},
        {"how": "preload", "env": {"CUWHY_NO_SAMPLING": 1}},
        {"mode": "events"},
        {"mode": "light"},
    ],
    ids=str,
)
def test_only_full_mode_samples_and_it_has_a_switch(sim, settings):
    trace = sim.run("sampled", "through", "large", **settings)
    assert (trace.meta("sampling"), trace.count("samples")) == ("off", 0)
