"""The analyzer on traces from a real GPU."""

import pytest
from support.gpu import listed_programs
from support.labels import (
    OPPORTUNITY_RULES,
    SAVING_TOLERANCE,
    is_of,
    judged_findings,
    place_of,
    saving_tolerance,
)
from support.sim import ROOT
from support.stored import stored_names

SAMPLES = stored_names()
OTHERS = [f"{folder}/{name}" for folder in ("real", "public") for name in stored_names(folder)]
WRONG_RESULTS = {"missing-sync", "misleading-timer"}
SAVINGS_WITHIN_TOLERANCE = 0.8
# All that the author of each program should be told.
REAL_PROGRAMS = {
    "gpt2_generate": [("launch-bound", "generate")],
    "jax_train": [("slow-jit", "main")],
    "resnet_train": [],
    "torch_compile": [("slow-jit", "train_step")],
}


@pytest.fixture
def recorded(stored):
    """Gives an archive's truth and its reports, by variant."""
    return lambda name: (stored(name).truth, stored(name).reports)


@pytest.mark.parametrize("name", SAMPLES)
def test_the_fault_is_found_at_its_line_and_the_fix_is_quiet(recorded, name):
    truth, reports = recorded(name)
    assert [found["summary"] for found in judged_findings(truth, reports["fixed"])] == []
    if truth["rule"] == "none":
        return
    found = judged_findings(truth, reports["slow"])
    assert is_of(found[0], truth["rule"])
    assert place_of(found[0]["location"]) in [(truth["file"], line) for line in truth["blame"]]
    assert not WRONG_RESULTS.intersection(other["rule"] for other in found) - {truth["rule"]}


def test_each_sample_has_a_recording_with_its_label(stored):
    rows = {row["source"].stem: row for row in listed_programs(ROOT / "samples/cases.tsv")}
    assert sorted(rows) == SAMPLES
    for name, row in rows.items():
        assert (stored(name).truth["rule"], stored(name).truth["saves_time"]) == (
            row["rule"],
            row["saves_time"],
        )


@pytest.mark.parametrize("name", ["kernel_backpressure", "torch_full_queue"])
def test_a_full_queue_of_kernels_that_nobody_times_is_a_note(cuwhy, stored, name):
    truth, report = stored(name).truth, stored(name).report
    (note,) = [note for note in report["notes"] if is_of(note, truth["note"])]
    assert place_of(note["location"]) in [(truth["file"], line) for line in truth["blame"]]
    assert report["findings"] == []
    assert cuwhy("check", stored(name).trace.path).returncode == 0


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("benchmark_new_shapes", "cudnn.benchmark = False"),
        ("cufft_plan_per_frame", "cuFFT plan once"),
        ("cupy_gc_pauses", "gc.freeze()"),
        ("device_sync_in_camera_thread", "cudaStreamSynchronize"),
        ("gil_held_by_logger", "GIL"),
        ("graph_host_counter", "host nodes"),
        ("stale_graph_input", "pageable"),
    ],
)
def test_the_fix_fits_the_fault(stored, name, words):
    first = judged_findings(stored(name).truth, stored(name).report)[0]
    assert words in first["fix"]
    assert first["fix_in"] == "program"


@pytest.mark.parametrize(
    "name", ["benchmark_new_shapes", "cupy_gc_pauses", "gil_held_by_logger", "graph_host_counter"]
)
def test_the_saving_of_a_cause_on_the_host_is_right(stored, name):
    truth = stored(name).truth
    predicted = judged_findings(truth, stored(name).report)[0]["recoverable_s"]
    assert predicted == pytest.approx(truth["slow"] - truth["fixed"], rel=SAVING_TOLERANCE)


def test_the_saving_of_each_opportunity_is_right(stored):
    recordings = [
        stored(name) for name in SAMPLES if stored(name).truth["rule"].startswith(OPPORTUNITY_RULES)
    ]
    assert {recording.truth["rule"].split("/")[0] for recording in recordings} == set(OPPORTUNITY_RULES)
    for recording in recordings:
        truth = recording.truth
        predicted = judged_findings(truth, recording.report)[0]["recoverable_s"]
        assert predicted == pytest.approx(truth["slow"] - truth["fixed"], rel=saving_tolerance(truth)), truth


def test_savings_are_predicted(recorded):
    ratios = {}
    for name in SAMPLES:
        truth, reports = recorded(name)
        if truth["saves_time"] == "yes":
            predicted = judged_findings(truth, reports["slow"])[0]["recoverable_s"]
            ratios[name] = predicted / (truth["slow"] - truth["fixed"])
    misses = {name: ratio for name, ratio in ratios.items() if abs(ratio - 1) > SAVING_TOLERANCE}
    assert len(misses) <= (1 - SAVINGS_WITHIN_TOLERANCE) * len(ratios), misses


def test_three_faults_are_each_found_and_their_total_is_right(recorded):
    truth, reports = recorded("three_faults")
    rules = {found["rule"] for found in reports["slow"]["findings"]}
    assert rules == {"default-stream", "callback-serialization", "allocation-churn"}
    measured = truth["slow"] - truth["fixed"]
    assert reports["slow"]["recoverable_s"] == pytest.approx(measured, rel=SAVING_TOLERANCE)


@pytest.mark.parametrize("name", REAL_PROGRAMS)
def test_a_real_program_gets_no_further_finding(recorded, name):
    report = recorded(f"real/{name}")[1][name]
    assert [(found["rule"], found["location"]["function"]) for found in report["findings"]] == REAL_PROGRAMS[
        name
    ]


@pytest.mark.parametrize("name", SAMPLES + OTHERS)
def test_the_replay_and_the_accounts_match_the_run(recorded, name):
    for report in recorded(name)[1].values():
        assert report["losses"] == []
        assert report["replay"]["replayed_s"] == pytest.approx(report["replay"]["recorded_s"], rel=0.02)
        assert sum(row["seconds"] for row in report["time"]) == pytest.approx(report["wall_s"], rel=1e-4)


@pytest.mark.parametrize("name", SAMPLES)
def test_each_cause_can_be_named_on_the_command_line(cuwhy, recorded, name):
    for report in recorded(name)[1].values():
        for found in report["findings"]:
            assert cuwhy("explain", f"{found['rule']}/{found['cause']}").stderr == ""
