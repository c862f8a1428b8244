"""The analyzer on traces from a real GPU."""

import functools
import json
import tarfile
from pathlib import Path

import pytest

TRACES = Path(__file__).resolve().parent.parent / "traces"
SAMPLES = sorted(path.name.removesuffix(".tar.xz") for path in TRACES.glob("*.tar.xz"))
WRONG_RESULTS = {"missing-sync", "misleading-timer"}
# Their queues are full of kernels that nobody times.
ONLY_NOTED = {"kernel_backpressure", "torch_full_queue"}
SAVING_TOLERANCE, SAVINGS_WITHIN_TOLERANCE = 0.25, 0.8
# What an expert would tell the author of each program.
REAL_PROGRAMS = {
    "gpt2_generate": [("launch-bound", "generate")],
    "jax_train": [("slow-jit", "main")],
    "resnet_train": [],
    "torch_compile": [("slow-jit", "train_step")],
}


@pytest.fixture(scope="module")
def recorded(cuwhy, tmp_path_factory):
    """Gives an archive's truth and its reports, by variant."""
    root = tmp_path_factory.mktemp("recorded")

    def report(trace):
        done = cuwhy("report", "--json", trace)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    @functools.cache
    def load(name):
        with tarfile.open(TRACES / f"{name}.tar.xz") as archive:
            archive.extractall(root)
        folder = root / Path(name).name
        truth = folder / "truth.json"
        traces = sorted({path.parent for path in folder.rglob("*.db")})
        return truth.exists() and json.loads(truth.read_text()), {
            trace.name: report(trace) for trace in traces
        }

    return load


def findings(truth, report):
    """Frameworks compile while they warm up, in both twins and outside the timed part."""
    warm_up = ("slow-jit", "cold-start") if truth["file"].endswith(".py") else None
    return [found for found in report["findings"] if (found["rule"], found["cause"]) != warm_up]


@pytest.mark.parametrize("name", SAMPLES)
def test_the_fault_is_found_at_its_line_and_the_fix_is_quiet(recorded, name):
    truth, reports = recorded(name)
    assert [found["summary"] for found in findings(truth, reports["fixed"])] == []
    if truth["rule"] == "none":
        return
    found = findings(truth, reports["slow"])
    if name in ONLY_NOTED:
        assert found == []
        found = [note for note in reports["slow"]["notes"] if note["rule"] == truth["rule"]]
    assert found[0]["rule"] == truth["rule"]
    assert Path(found[0]["location"]["file"]).name == truth["file"]
    assert found[0]["location"]["line"] in truth["blame"]
    assert not WRONG_RESULTS.intersection(other["rule"] for other in found) - {truth["rule"]}


def test_savings_are_predicted(recorded):
    ratios = {}
    for name in SAMPLES:
        truth, reports = recorded(name)
        if truth["saves_time"] == "yes":
            predicted = findings(truth, reports["slow"])[0]["recoverable_s"]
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
def test_real_programs(recorded, name):
    report = recorded(f"real/{name}")[1][name]
    assert [(found["rule"], found["location"]["function"]) for found in report["findings"]] == REAL_PROGRAMS[
        name
    ]
    assert not WRONG_RESULTS.intersection(note["rule"] for note in report["notes"])


@pytest.mark.parametrize("name", SAMPLES + [f"real/{name}" for name in REAL_PROGRAMS])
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
