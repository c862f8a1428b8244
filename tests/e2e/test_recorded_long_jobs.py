"""Recordings in watch mode and under --keep: the job's size, NVTX ranges and tensors."""

import pytest
from support.gpu import PROGRAMS
from support.sim import MS, line_of
from support.traces import edited

ANNOTATED = PROGRAMS / "annotated_job.py"
BOTH = pytest.mark.parametrize("name", ["long/annotated_watch", "long/annotated_keep"])
STEP_LAUNCHES, STEP_MS = 22, 10  # of the annotated job
COUNTED = [
    "annotated_keep",
    "annotated_watch",
    "cupy_cg",
    "cupy_cg_slow_window",
    "cupy_cg_outer_beat",
    "llama_generate",
]
UNSEEN_KERNEL = 100_000


@pytest.mark.parametrize("name", COUNTED)
def test_the_job_has_the_steps_that_the_program_made(stored, name):
    recording = stored(f"long/{name}")
    assert recording.report["loop"]["job_steps"] == pytest.approx(recording.truth["steps"], rel=0.02)


@pytest.mark.parametrize("name", COUNTED)
def test_the_totals_of_the_steps_have_the_launches_of_all_of_them(stored, name):
    history = stored(f"long/{name}").report["history"]
    assert history["loop_totals"]["launches"] == pytest.approx(history["totals"]["launches"], rel=0.02)


@pytest.mark.parametrize(
    ("name", "steps"), [("kornia_equalize", 28), ("lightning_jpeg", 96), ("ode_adaptive", 30)]
)
def test_steps_before_the_beat_was_chosen_count(stored, name, steps):
    assert stored(f"watched/{name}").report["loop"]["job_steps"] == pytest.approx(steps, rel=0.1)


@pytest.mark.parametrize(
    ("launches", "beats", "paused_ms", "more_steps"),
    [
        (100 * STEP_LAUNCHES, 0, 0, 100),
        (1000 * STEP_LAUNCHES, 0, 0, 0),
        (100 * STEP_LAUNCHES, 50, 0, 0),
        (100 * STEP_LAUNCHES, 1, 0, 100),
        (100 * STEP_LAUNCHES, 0, 1, 0),
    ],
    ids=["no beat", "another pace", "another loop's beat", "a rare beat", "a pause"],
)
def test_later_launches_are_steps_only_if_they_are_like_the_loops(
    stored, tmp_path, launches, beats, paused_ms, more_steps
):
    def job_steps(folder, *rows):
        trace = edited(recorded, tmp_path / folder, f"DELETE FROM history WHERE time_ns > {last}", *rows)
        return trace.report()["loop"]["job_steps"]

    def row(ms, launches, beats, paused_ms):
        return (
            f"INSERT INTO history SELECT time_ns + {ms * MS}, {UNSEEN_KERNEL}, NULL, beats + {beats},"
            f" beat_ns + {ms * MS}, window_ns, paused_ns + {paused_ms * MS}, launches + {launches}, wait_ns,"
            f" allocations, allocation_ns, compiles, compile_ns FROM history WHERE time_ns = {last}"
        )

    recorded = stored("long/annotated_watch").trace
    last = recorded.value("SELECT time_ns FROM history ORDER BY time_ns DESC LIMIT 1 OFFSET 4")
    chosen, later = row(1, 0, 1, 0), row(100 * STEP_MS, launches, 1 + beats, paused_ms)
    assert job_steps("with", chosen, later) - job_steps("without") == pytest.approx(more_steps, abs=2)


def test_a_window_that_saw_only_the_warm_up_says_so(stored):
    recording = stored("long/hf_trainer_warm_up")
    assert recording.report["verdict"].startswith("In steps that are unlike most of its work")
    assert "of its launches were in other work" in " ".join(recording.trace.text().split())


@pytest.mark.parametrize("name", COUNTED)
def test_a_steady_job_gets_no_warning_about_what_was_judged(stored, name):
    assert " But " not in " ".join(stored(f"long/{name}").trace.text().split()).split("1. ")[0]


@pytest.mark.parametrize(
    ("change", "options", "warns"),
    [
        ("SET beat_function_id = NULL, beat_api_id = NULL WHERE launches < 20000", [], True),
        ("SET paused_ns = time_ns - (SELECT min(time_ns) FROM history)", [], False),
        ("SET beat_function_id = 2 WHERE beat_function_id = 8", [], False),
        ("SET beats = beats", ["--to", "8"], False),
    ],
    ids=["a warm-up without a beat", "pauses", "a beat of the judged steps", "a part"],
)
def test_only_other_loops_in_the_part_asked_for_are_other_work(stored, tmp_path, change, options, warns):
    trace = edited(stored("long/hf_trainer_warm_up").trace, tmp_path / "edited", f"UPDATE history {change}")
    assert ("unlike most" in trace.report(*options)["verdict"]) == warns


def test_quick_steps_in_a_window_just_before_a_slowdown_are_not_judged_as_slow(stored):
    report = stored("long/slowed_after_window").report
    assert report["history"]["slowdown"]["since_s"] == pytest.approx(8.57, abs=0.1)
    assert not report["history"]["slowdown"]["judged_alone"]  # only two slow steps were seen


@BOTH
def test_the_slow_line_has_its_range_and_the_leak_its_line(stored, name):
    report = stored(name).report
    found = report["findings"][0]
    assert (found["location"]["line"], found["range"]) == (line_of(ANNOTATED, "slow"), "prepare")
    (leak,) = [note for note in report["notes"] if note["cause"] == "leak"]
    assert leak["location"]["line"] == line_of(ANNOTATED, "leak")


@BOTH
def test_a_leaks_peak_is_at_the_end_of_the_run(stored, name):
    recording = stored(name)
    memory = recording.report["memory"]
    assert memory["peak_bytes"] >= memory["live_bytes"]
    assert memory["tensors"][0]["blocks"] == pytest.approx(recording.truth["steps"], rel=0.01)


@BOTH
def test_only_a_range_with_most_of_a_steps_time_and_calls_names_it(stored, name):
    recording = stored(name)
    assert recording.report["loop"]["name"] is None
    assert recording.trace.report("--range", "train")["loop"]["name"] == "train"


def test_a_range_leaves_the_number_of_windows(stored):
    recording = stored("long/annotated_watch")
    assert recording.trace.report("--range", "train")["history"]["windows"] == 5
    assert recording.report["history"]["windows"] == 5


def test_a_range_of_host_work_is_not_called_healthy(stored):
    verdict = stored("long/annotated_watch").trace.report("--range", "prepare")["verdict"]
    assert "The GPU mostly waits for the host" in verdict


def test_a_shape_that_got_new_rows_is_still_one_shape(stored):
    trace = stored("long/annotated_keep").trace
    assert trace.count("launch_shapes") > trace.value("SELECT count(DISTINCT function_id) FROM launch_shapes")
    text = " ".join(trace.text("--all").split())
    assert "launch-bound" in text
    assert "sizes of its work change" not in text
