import pytest


@pytest.fixture
def hooks(rows_of):
    return lambda scenario: rows_of("programs/hooks", scenario)


def reads(rows):
    """For each kept read: whether it has a stack, and how many were skipped before it."""
    return [(stack_id is not None, skipped) for _, _, stack_id, skipped, _ in rows["clock_reads"]]


def wait_kinds(rows):
    return [kind for _, _, _, kind, _ in rows["waits"]]


def test_polling_keeps_the_first_reads_and_the_last(hooks):
    assert reads(hooks("polling")) == [(True, 0)] * 6 + [(False, 993)]


def test_a_timer_after_polling_has_a_stack(hooks):
    assert reads(hooks("polling_then_timer")) == [(True, 0)] * 6 + [(True, 994)]


def test_cpu_clocks_and_a_closed_window_record_nothing(hooks):
    rows = hooks("unrecorded")
    assert rows["stacks"] and not rows["clock_reads"] and not rows["waits"]


def test_a_read_before_a_relative_sleep_is_the_programs_own(hooks):
    rows = hooks("timer_then_sleep")
    assert reads(rows) == [(True, 0)]
    [(_, start, duration, kind, stack_id)] = rows["waits"]
    assert (kind, rows.native(stack_id).count("libcuwhy-probe.so")) == ("sleep", 0)
    assert start >= rows["clock_reads"][0][1] and duration >= 2_000_000


def test_deadline_reads_are_dropped(hooks):
    rows = hooks("timed_waits")
    assert set(wait_kinds(rows)) == {"thread"}
    # Of 30. A thread that is preempted between the read and the wait keeps that read.
    assert len(rows["clock_reads"]) < 6


def test_each_wait_has_its_kind_and_keeps_its_result(hooks):
    assert wait_kinds(hooks("kinds")) == ["sleep", "poll", "socket", "thread", "pipe"]


@pytest.mark.unsanitized
def test_a_thread_cancelled_in_a_wait_is_still_recorded(hooks):
    assert wait_kinds(hooks("cancelled")) == ["sleep"]


def test_a_thread_without_cuda_records_nothing(hooks):
    assert not hooks("before_constructors")


def test_every_form_of_range_is_recorded(rows_of):
    rows = rows_of("programs/ranges", "all_forms")
    names = rows.by_id("range_names")
    assert [(*names[name], thread, depth) for name, thread, _, _, depth in rows["range_log"]] == [
        ("library", "registered", 1, 0),
        (None, "wide ü€😀", 1, 1),
        (None, "handed over", 1, None),
        (None, "outer", 1, 0),
        (None, "left open", 1, 0),
    ]


def test_ranges_past_the_depth_limit_are_a_loss(rows_of):
    rows = rows_of("programs/ranges", "never_popped")
    [(kind, count, _)] = rows["loss_log"]
    assert (kind, count + len(rows["range_log"])) == ("nvtx-ranges", 1000)
