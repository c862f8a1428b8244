"""Long jobs that warm up, evaluate, idle and slow down: what the windows saw, against the history."""

import pytest
from support.samples import BY_CHANCE
from support.sim import line_of
from support.traces import edited
from support.written import assert_refused

STALL = line_of("phased_job.c", "stall")
# The arguments of the stored runs. All are in watch mode, but the last two are under --keep 4M.
PHASES = {
    "starved": "train:12:20",
    "slower_after_evaluation": "train:10 evaluate:15 train:10:20",
    "slower_after_idling": "train:10 idle:10 train:10:20",
    "long_steps": "train:40:450 train:20:1200",
    "warm_up": "train:8:500 train:50",
    "rare_stall": "train:25 idle:30 train:3",
    "evaluation_deleted": "evaluate:30 train:20",
    "kept_across_evaluation": "train:8 evaluate:3 train:30:25",
}


@pytest.fixture
def runs(stored):
    return stored("long/phases").traces


def first_finding(report):
    return report["findings"][0]["rule"], report["findings"][0]["location"]["line"]


def test_the_step_that_a_window_cuts_does_not_tip_the_blame_to_the_sync(runs):
    assert first_finding(runs["starved"].report()) == ("gpu-idle", STALL)


@pytest.mark.parametrize(
    "name", ["slower_after_evaluation", "slower_after_idling", "long_steps", "kept_across_evaluation"]
)
def test_a_slowdown_is_dated_to_its_first_slow_step_and_has_its_line(runs, name):
    *before, _ = PHASES[name].split()
    report = runs[name].report()
    slowdown = report["history"]["slowdown"]
    assert slowdown["since_s"] == pytest.approx(sum(int(phase.split(":")[1]) for phase in before), abs=0.6)
    assert slowdown["changes"][0]["location"]["line"] == STALL
    assert slowdown["changes"][0]["then_s"] == pytest.approx(0.45 * (name == "long_steps"), abs=0.002)
    assert slowdown["judged_alone"]
    assert first_finding(report) == ("gpu-idle", STALL)


def test_the_inner_loop_of_one_slow_step_is_not_judged_in_place_of_the_job(runs, tmp_path):
    last = runs["long_steps"].value("SELECT max(start_ns) FROM windows")
    end = runs["long_steps"].value(f"SELECT min(start_ns) FROM call_log WHERE start_ns > {last}") + 10**8
    cut = f"UPDATE windows SET end_ns = {end} WHERE start_ns = {last}"
    report = edited(
        runs["long_steps"], tmp_path / "cut", cut, f"DELETE FROM call_log WHERE start_ns > {end}"
    ).report()
    assert not report["history"]["slowdown"]["judged_alone"]
    assert first_finding(report) == ("gpu-idle", STALL)


@pytest.mark.parametrize(
    ("name", "warning"),
    [
        ("warm_up", "the average of all its steps is 11 ms, so those that were judged are slower than most"),
        ("rare_stall", "the average of all its steps is 21 ms, so it also spends time that was not judged"),
        ("evaluation_deleted", "59% of its time was in other work"),
    ],
)
def test_the_report_says_where_the_judged_steps_are_unlike_the_job(runs, name, warning):
    assert warning in " ".join(runs[name].text().split())


def test_a_part_after_the_last_window_is_refused_with_its_end(cuwhy, runs):
    assert_refused(cuwhy("report", "--from", "57", runs["rare_stall"].path), "the last window ends at 55.")


@pytest.mark.integration
@BY_CHANCE
def test_windows_on_a_young_loop_leave_one_for_its_slowdown(sim):
    trace = sim.run("phased_job", "train:36:450", "train:16:1200", options=["-q", "--mode", "watch"])
    assert trace.report()["history"]["slowdown"]["judged_alone"]
